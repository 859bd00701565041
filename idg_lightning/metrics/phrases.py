"""Phrase scores against a human label on every phrase, and against planted rules."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from idg_lightning.explanation import Explanation
from idg_lightning.metrics.bootstrap import PerPost, Resampled, ratio


class PhraseAgreement(PerPost):
    """Spearman's correlation over all phrases of all posts, and sign accuracy over those not labelled neutral.

    Resampling draws whole posts and keeps the ranks of the full set.
    """

    def update(self, scores: np.ndarray, labels: np.ndarray) -> None:
        self.add(np.column_stack([scores, labels]))

    def table(self) -> np.ndarray:
        pairs = [row.reshape(-1, 2) for row in self.rows()]
        scores, labels = np.vstack(pairs).T
        x, y = (rankdata(values) - (len(values) + 1) / 2 for values in (scores, labels))
        terms = np.column_stack([np.ones_like(x), x, y, x * x, y * y, x * y, scores * labels > 0, labels != 0])
        return np.add.reduceat(terms, np.cumsum([0, *map(len, pairs[:-1])]))

    def statistics(self, means: np.ndarray) -> Resampled:
        _, x, y, xx, yy, xy, right, signed = means.T / means[:, 0]
        spread = np.sqrt(((xx - x * x) * (yy - y * y)).clip(min=0))
        return {
            "phrase_spearman": ratio(xy - x * y, spread, np.nan),
            "phrase_sign_accuracy": ratio(right, signed, np.nan),
        }


def beyond_parts(explanation: Explanation) -> np.ndarray:
    """For each node, its interaction; for a method without one, its score less its children's (IDG's dividend)."""
    phrases, tree = explanation.phrases, explanation.tree
    if phrases[0].interaction is not None:
        return np.array([phrase.interaction for phrase in phrases])
    own = np.array([phrase.value if explanation.settings["hierarchical"] else phrase.score for phrase in phrases])
    surplus = tree.beyond_children(own)
    return np.where(np.abs(surplus) > 1e-9, surplus, 0)


class KnownAnswers(PerPost):
    """Whether the k planted words have the k largest scores in size, and whether the phrase that adds most
    beyond its parts is the smallest one that holds them."""

    def __init__(self, rule: str, **options: Any) -> None:
        super().__init__(**options)
        self.names = (f"{rule}_words_found", f"{rule}_interaction_found")

    def update(self, explanation: Explanation, planted: np.ndarray) -> None:
        sizes, places = np.abs(explanation.word_scores), np.flatnonzero(planted)
        found = sizes[places].min() > np.delete(sizes, places).max(initial=0)
        holders = [node for node, (a, b) in enumerate(explanation.tree.spans) if a <= places[0] and places[-1] < b]
        surplus = np.abs(beyond_parts(explanation))
        joined = bool(holders) and surplus.any() and surplus.argmax() == holders[-1]
        self.add([found, joined if len(places) > 1 else np.nan])
