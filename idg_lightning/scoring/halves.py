"""What word scores miss, seen on texts that keep the best words and a random half of the others.

The first axis of every array is the text. A shorter text's further words are in no mask.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil

import numpy as np

from idg_lightning.scoring.budget import Budget
from idg_lightning.scoring.effects import best_first, ranks
from idg_lightning.scoring.searches import Measure

ALWAYS_KEPT = 0.1
"""The share of the best words that every random half is added to."""
MOST_HALVES = 16
FEWEST_HALVES = 3
RIDGE = 0.3
"""As a share of a half's squared distance from the mean half."""


def unexplained_effects(
    scores: np.ndarray, n_words: Sequence[int], budgets: Sequence[Budget], measure: Measure
) -> np.ndarray:
    """By text and word, from a ridge regression. All 0 for a text that can pay for too few halves."""
    n_free = [count - ceil(ALWAYS_KEPT * count) for count in n_words]
    is_free = ranks(best_first(scores, n_words)) >= np.subtract(n_words, n_free)[:, None]
    masks = []
    kept = np.zeros((len(scores), MOST_HALVES, scores.shape[1]))
    for text, (count, budget) in enumerate(zip(n_words, budgets, strict=True)):
        own = _affordable_halves(is_free[text, :count], budget)
        masks.append(own)
        kept[text, : len(own), :count] = own

    has_run = np.arange(MOST_HALVES) < np.array([len(own) for own in masks])[:, None]
    outputs = np.zeros((*has_run.shape, 1))
    outputs[has_run, 0] = np.concatenate(measure(masks))

    features = _centred(kept, has_run)  # (texts, halves, words)
    misses = _centred(outputs, has_run) - features @ scores[:, :, None]
    penalties = RIDGE * np.maximum(n_free, 1) / 4
    similarities = features @ features.mT + penalties[:, None, None] * np.eye(MOST_HALVES)
    return (features.mT @ np.linalg.solve(similarities, misses))[:, :, 0]


def _affordable_halves(is_free: np.ndarray, budget: Budget) -> np.ndarray:
    n_free = np.count_nonzero(is_free)
    masks = np.ones((MOST_HALVES, len(is_free)), bool)
    masks[:, is_free] = _random_halves(n_free)
    bought = budget.buy(masks) if n_free > 1 else masks[:0]
    return bought if len(bought) >= FEWEST_HALVES else masks[:0]


def _centred(values: np.ndarray, has_run: np.ndarray) -> np.ndarray:
    """Values (texts, halves, columns) minus their mean over the halves that have run. The others are 0, and stay so."""
    n_run = np.maximum(has_run.sum(1), 1)[:, None, None]
    return (values - values.sum(1, keepdims=True) / n_run) * has_run[:, :, None]


@lru_cache(256)
def _random_halves(n_words: int) -> np.ndarray:
    """The same for every text of this length."""
    every_other = np.tile(np.arange(n_words) % 2 == 0, (MOST_HALVES, 1))
    return np.random.default_rng(0).permuted(every_other, axis=1)
