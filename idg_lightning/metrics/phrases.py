"""Phrase scores against a human label on every phrase, and against planted rules."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from idg_lightning.metrics.bootstrap import PerPost, Resampled, ratio
from idg_lightning.text.tree import Tree

ROUNDING_ERROR = 1e-9
"""A phrase that differs from the sum of its parts by no more than this adds nothing to them."""


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks less their mean. Tied values share the mean of their ranks."""
    return rankdata(values) - (len(values) + 1) / 2


def correlation(x: np.ndarray, y: np.ndarray, xx: np.ndarray, yy: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Pearson's cov(x, y) / √(var x · var y), from the means of x, y, x², y² and xy. NaN where either is constant."""
    covariance = xy - x * y
    x_variance = xx - x * x
    y_variance = yy - y * y
    spread = np.sqrt((x_variance * y_variance).clip(min=0))
    return ratio(covariance, spread, np.nan)


class PhraseAgreement(PerPost):
    """Spearman's correlation over all phrases of all posts, and sign accuracy over those not labelled neutral.

    Resampling draws whole posts and keeps the ranks of the full set.
    """

    def update(self, scores: np.ndarray, labels: np.ndarray) -> None:
        self.add(np.column_stack([scores, labels]))

    def table(self) -> np.ndarray:
        """For each post, the sums over its phrases of the terms that `statistics` needs."""
        posts = [row.reshape(-1, 2) for row in self.rows()]  # (the post's phrases, 2) each
        scores, labels = np.vstack(posts).T  # (phrases,) each
        x = centred_ranks(scores)
        y = centred_ranks(labels)
        count = np.ones_like(x)
        right_sign = scores * labels > 0
        not_neutral = labels != 0
        terms = np.column_stack([count, x, y, x * x, y * y, x * y, right_sign, not_neutral])  # (phrases, terms)
        first_phrases = np.cumsum([0, *map(len, posts[:-1])])  # (posts,)
        return np.add.reduceat(terms, first_phrases)

    def statistics(self, means: np.ndarray) -> Resampled:
        phrases_per_post = means[:, 0]  # (resamples,)
        _, x, y, xx, yy, xy, right_sign, not_neutral = means.T / phrases_per_post
        return {
            "phrase_spearman": correlation(x, y, xx, yy, xy),
            "phrase_sign_accuracy": ratio(right_sign, not_neutral, np.nan),
        }


def beyond_parts(
    tree: Tree, scores: np.ndarray, values: np.ndarray, interactions: np.ndarray | None, hierarchical: bool
) -> np.ndarray:
    """Each node's surplus over its parts. The arrays are by node.

    It is the interaction, from a method that gives one. Otherwise it is the value less the children's (IDG's
    dividend) from a hierarchical method, and the score less the children's from any other.
    """
    if interactions is not None:
        return interactions
    surplus = tree.beyond_children(values if hierarchical else scores)
    return np.where(np.abs(surplus) > ROUNDING_ERROR, surplus, 0)


def words_found(word_scores: np.ndarray, planted_words: np.ndarray) -> bool:
    """Whether every planted word's score is larger in size than every other word's. The words are indices."""
    sizes = np.abs(word_scores)
    weakest_planted = sizes[planted_words].min()
    strongest_other = np.delete(sizes, planted_words).max(initial=0)
    return bool(weakest_planted > strongest_other)


def interaction_found(tree: Tree, surplus: np.ndarray, planted_words: np.ndarray) -> bool:
    """Whether the node with the largest surplus in size is the smallest that holds the planted words."""
    starts, ends = tree.bounds  # (nodes,) each
    holders = np.flatnonzero((starts <= planted_words.min()) & (planted_words.max() < ends))
    if len(holders) == 0 or not surplus.any():  # a planted word was cut off, or no phrase adds anything
        return False
    smallest_holder = holders[-1]  # parents come before children
    return bool(np.abs(surplus).argmax() == smallest_holder)


class KnownAnswers(PerPost):
    """`words_found` and `interaction_found` for one planted rule. A rule of one word has no interaction."""

    def __init__(self, rule: str, **options: Any) -> None:
        super().__init__(**options)
        self.names = (f"{rule}_words_found", f"{rule}_interaction_found")

    def update(self, tree: Tree, word_scores: np.ndarray, surplus: np.ndarray, planted: np.ndarray) -> None:
        """`surplus` is by node, from `beyond_parts`. `planted` is by word, and not 0 at the planted ones."""
        planted_words = np.flatnonzero(planted)
        interaction = interaction_found(tree, surplus, planted_words) if len(planted_words) > 1 else np.nan
        self.add([words_found(word_scores, planted_words), interaction])
