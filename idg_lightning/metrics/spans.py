"""Hard rationales: spans chosen from the tree, scored by ERASER's token F1 and IOU F1."""

from collections.abc import Sequence

import numpy as np

from idg_lightning.metrics.bootstrap import PerPost, Resampled, ratio
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span

# Both costs are shares of the top word's score, and were chosen on HateXplain's validation split.
WORD_COST = 0.1
SPAN_COST = 0.2
MIN_IOU = 0.5
"""ERASER's threshold for a span to match a gold one."""


def select_spans(
    tree: Tree, scores: np.ndarray, word_cost: float = WORD_COST, span_cost: float = SPAN_COST
) -> list[Span]:
    """The disjoint nodes with the largest total gain; neighbours are joined.

    A node's gain is Σ_words (score / top score - word_cost) - span_cost.

    >>> select_spans(Tree.over(4, [(0, 3)]), np.array([1.0, 0.2, 0.9, -0.5]), 0.25, 0.1)
    [(0, 3)]
    """
    top_score = max(scores.max(), 0)
    word_gains = ratio(scores, top_score) - word_cost  # (words,)
    gain_before = np.append(0, word_gains.cumsum())  # (words + 1,)
    best_inside = np.zeros(len(tree.spans))  # by node, the largest total gain of nodes below it
    chosen = np.zeros(len(scores), bool)
    for node in reversed(range(len(tree.spans))):  # children before parents
        start, end = tree.spans[node]
        gain = gain_before[end] - gain_before[start] - span_cost
        if gain > best_inside[node]:
            chosen[start:end] = True
        if node > 0:
            best_inside[tree.parents[node]] += max(gain, best_inside[node])
    return runs(chosen)


def runs(marked: np.ndarray) -> list[Span]:
    """The longest spans of marked words.

    >>> runs(np.array([True, True, False, True]))
    [(0, 2), (3, 4)]
    """
    changes = np.diff(marked, prepend=False, append=False)  # (words + 1,)
    edges = np.flatnonzero(changes).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def token_f1(spans: Sequence[Span], gold: np.ndarray) -> float:
    """2 · hits / (selected words + gold words), for disjoint spans."""
    hits = sum(gold[start:end].sum() for start, end in spans)
    n_selected = sum(end - start for start, end in spans)
    return float(2 * hits / (n_selected + gold.sum()))


def iou(first: Span, second: Span) -> float:
    """The words in both spans over the words in either.

    >>> iou((0, 3), (1, 4))
    0.5
    """
    first_start, first_end = first
    second_start, second_end = second
    intersection = max(0, min(first_end, second_end) - max(first_start, second_start))
    union = (first_end - first_start) + (second_end - second_start) - intersection
    return intersection / union


def span_hits(spans: Sequence[Span], gold: Sequence[Span]) -> int:
    """How many spans match a gold span. As in ERASER, two may match the same one."""
    hits = 0
    for span in spans:
        hits += any(iou(span, gold_span) >= MIN_IOU for gold_span in gold)
    return hits


class SpanOverlap(PerPost):
    """As in ERASER, `iou_f1` is the F1 of the mean precision and the mean recall.

    A post with no selected span has no precision, and is left out of that mean.
    """

    def update(self, spans: Sequence[Span], rationale: np.ndarray) -> None:
        gold_words = rationale > 0
        gold_spans = runs(gold_words)
        hits = span_hits(spans, gold_spans)
        has_spans = len(spans) > 0
        precision = hits / len(spans) if has_spans else 0
        recall = hits / len(gold_spans)
        self.add([token_f1(spans, gold_words), precision, recall, has_spans])

    def statistics(self, means: np.ndarray) -> Resampled:
        mean_token_f1, precision_over_all_posts, recall, share_with_spans = means.T  # (resamples,) each
        precision = ratio(precision_over_all_posts, share_with_spans)
        return {"token_f1": mean_token_f1, "iou_f1": ratio(2 * precision * recall, precision + recall)}
