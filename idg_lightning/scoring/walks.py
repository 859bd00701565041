"""Walks along the words' order, best first: adding the words to nothing, and removing them from the text.

The first axis of every array is the text. A shorter text's further words score 0, and never move.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil

import numpy as np

from idg_lightning.scoring.budget import Budget
from idg_lightning.scoring.effects import best_first, ranks
from idg_lightning.scoring.searches import Measure

ORDER_SHARE = 0.5
"""How much of an order is walked. The later words matter little, and are left as they were guessed."""
N_STEPS = 12


def walk(
    scores: np.ndarray, n_words: Sequence[int], budgets: Sequence[Budget], measure: Measure
) -> tuple[np.ndarray, np.ndarray]:
    """Each word's effect when added and when removed (2, texts, words), and whether each text could pay for a step.

    A long text's later words go in groups, whose scores are shifted to meet the group's effect.
    """
    order = best_first(scores, n_words)
    counts = np.array([_step_ends(ceil(ORDER_SHARE * own)) for own in n_words])
    has_moved = ranks(order)[:, None] < counts[:, :, None]  # (texts, points, words)

    outputs, is_measured = _outputs_at_points(has_moved, n_words, budgets, measure)
    step_is_taken = is_measured[:, 1:]
    rises_and_falls = np.diff(outputs, axis=1) * [1, -1]  # (texts, steps, 2)

    running_sums = np.pad(np.take_along_axis(scores, order, 1).cumsum(1), [(0, 0), (1, 0)])
    guessed = np.diff(np.take_along_axis(running_sums, counts, 1))[:, :, None]
    sizes = np.diff(counts) * step_is_taken  # (texts, steps)
    shifts = (rises_and_falls - guessed) / np.maximum(sizes, 1)[:, :, None]

    texts, places = np.nonzero(np.arange(scores.shape[1]) < sizes.sum(1, keepdims=True))
    effects = np.array([scores, scores])
    effects[:, texts, order[texts, places]] += shifts.reshape(-1, 2).repeat(sizes.ravel(), axis=0).T
    return effects, step_is_taken[:, 0]


def _outputs_at_points(
    has_moved: np.ndarray, n_words: Sequence[int], budgets: Sequence[Budget], measure: Measure
) -> tuple[np.ndarray, np.ndarray]:
    """With only the moved words, and without them (texts, points, 2); and which points were paid for."""
    n_texts, n_points, width = has_moved.shape
    in_turn = np.stack([has_moved, ~has_moved], 2).reshape(n_texts, 2 * n_points, width)
    masks = []
    for own_masks, own_words, budget in zip(in_turn, n_words, budgets, strict=True):
        bought = budget.buy(own_masks[:, :own_words].copy())
        masks.append(bought[: len(bought) // 2 * 2])  # whole points
    n_measured = np.array([len(own) // 2 for own in masks])
    is_measured = np.arange(n_points) < n_measured[:, None]
    outputs = np.zeros((n_texts, n_points, 2))
    outputs[is_measured] = np.concatenate(measure(masks)).reshape(-1, 2)
    return outputs, is_measured


@lru_cache(256)
def _step_ends(n_words: int) -> np.ndarray:
    """How many words have moved at each point: one more each time, or in a long text ever more.

    >>> _step_ends(4).tolist(), _step_ends(100).tolist()
    ([0, 1, 2, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4], [0, 1, 2, 3, 4, 5, 8, 12, 19, 28, 43, 66, 100])
    """
    n_steps = min(n_words, N_STEPS)
    growing = np.geomspace(1, n_words, n_steps).round().astype(int)
    ends = np.append(0, np.maximum(growing, np.arange(n_steps) + 1))
    return np.pad(ends, (0, N_STEPS - n_steps), "edge")
