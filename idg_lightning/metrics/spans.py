"""Hard rationales: spans chosen from the tree, scored by ERASER's token F1 and IOU F1."""

from collections.abc import Sequence

import numpy as np

from idg_lightning.metrics.bootstrap import PerPost, Resampled, ratio
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span

WORD_COST, SPAN_COST = 0.1, 0.2
"""As shares of the top word's score. Chosen on HateXplain's validation split."""


def select_spans(
    tree: Tree, scores: np.ndarray, word_cost: float = WORD_COST, span_cost: float = SPAN_COST
) -> list[Span]:
    """The disjoint nodes whose words' scores most exceed a cost per word and per node; neighbours are joined.

    >>> select_spans(Tree.over(4, [(0, 3)]), np.array([1.0, 0.2, 0.9, -0.5]), 0.25, 0.1)
    [(0, 3)]
    """
    gains = np.r_[0, (ratio(scores, max(scores.max(), 0)) - word_cost).cumsum()]
    below = np.zeros(len(tree.spans))
    chosen = np.zeros(len(scores), bool)
    for node in reversed(range(len(tree.spans))):
        start, end = tree.spans[node]
        whole = gains[end] - gains[start] - span_cost
        chosen[start:end] |= whole > below[node]
        below[tree.parents[node]] += max(whole, below[node])
    return runs(chosen)


def runs(marked: np.ndarray) -> list[Span]:
    edges = np.flatnonzero(np.diff(np.r_[False, marked, False])).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def token_f1(spans: Sequence[Span], gold: np.ndarray) -> float:
    return float(2 * sum(gold[a:b].sum() for a, b in spans) / (sum(b - a for a, b in spans) + gold.sum()))


def span_hits(spans: Sequence[Span], gold: Sequence[Span]) -> int:
    """How many spans share at least half of their union with a gold span."""
    return sum(any(2 * (min(b, d) - max(a, c)) >= max(b, d) - min(a, c) for c, d in gold) for a, b in spans)


class SpanOverlap(PerPost):
    """As in ERASER, `iou_f1` is the F1 of the mean precision and the mean recall.

    A post with no selected span has no precision, and is left out of that mean.
    """

    def update(self, spans: Sequence[Span], rationale: np.ndarray) -> None:
        gold = runs(rationale > 0)
        hits = span_hits(spans, gold)
        self.add([token_f1(spans, rationale > 0), hits / max(len(spans), 1), hits / len(gold), len(spans) > 0])

    def statistics(self, means: np.ndarray) -> Resampled:
        f1, precision, recall, has_spans = means.T
        precision = ratio(precision, has_spans)
        return {"token_f1": f1, "iou_f1": ratio(2 * precision * recall, precision + recall)}
