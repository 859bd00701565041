"""How the probability falls when the words that score highest are removed, or kept alone.

A selection is a boolean array whose last axis is the words.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from idg_lightning.metrics.bootstrap import PerPost, ratio

THRESHOLDS = np.linspace(0, 1, 100)
"""The thesis's, on L1-normalised scores."""
TOP_PERCENTS = np.array([1, 5, 10, 20, 50])
"""ERASER's, of a text's words."""

Probability = Callable[[np.ndarray], np.ndarray]
"""The explained class's probability with only the True words of each mask (masks, words) kept."""


def by_threshold(scores: np.ndarray) -> np.ndarray:
    """For each threshold, the words whose share, score / Σ |score|, is positive and reaches it."""
    shares = ratio(scores, np.abs(scores).sum())  # (words,)
    return (shares >= THRESHOLDS[:, None]) & (shares > 0)  # (thresholds, words)


def by_rank(scores: np.ndarray, top: int | None = None) -> np.ndarray:
    """The `top` words, or each of the top percents rounded up. Of tied words the earlier ranks higher.

    >>> by_rank(np.array([0.1, 0.7, 0.2])).sum(1).tolist()
    [1, 1, 1, 1, 2]
    """
    counts = np.array([top]) if top else np.ceil(TOP_PERCENTS * len(scores) / 100)  # (selections,)
    best_first = np.argsort(-scores, kind="stable")
    ranks = best_first.argsort()  # (words,), 0 for the best
    return ranks < counts[:, None]  # (selections, words)


def masks_for(selections: np.ndarray) -> np.ndarray:
    """The whole text, then the text without each selection, then each selection alone."""
    selected = selections.reshape(-1, selections.shape[-1])  # (selections, words)
    whole_text = np.ones_like(selected[:1])
    return np.vstack([whole_text, ~selected, selected])


def drops(selections: np.ndarray, probability: Probability) -> np.ndarray:
    """For each selection, along a new first axis:

    comprehensiveness = p(text) - p(text without the selection)
    sufficiency = p(text) - p(the selection alone)
    """
    selected = selections.reshape(-1, selections.shape[-1])
    is_new = differs_from_previous(selected)
    probabilities = probability(masks_for(selected[is_new]))  # (1 + 2 · new selections,)
    falls = (probabilities[0] - probabilities[1:]).reshape(2, -1)
    return falls[:, is_new.cumsum() - 1].reshape(2, *selections.shape[:-1])


def differs_from_previous(selections: np.ndarray) -> np.ndarray:
    """By selection (selections, words). Most thresholds select what the last one did."""
    return np.append(True, (selections[1:] != selections[:-1]).any(1))


def areas(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """AUCPC = ∫ comprehensiveness and AOSPC = 1 - ∫ sufficiency, by trapezoids, from `drops` (2, ..., thresholds)."""
    comprehensiveness_area, sufficiency_area = np.trapezoid(curves, THRESHOLDS)
    return comprehensiveness_area, 1 - sufficiency_area


class Faithfulness(PerPost):
    """The thesis's two `areas` over thresholds, and ERASER's two mean `drops` over ranks."""

    names = ("aucpc", "aospc", "comprehensiveness", "sufficiency")
    curve_sums: torch.Tensor

    def __init__(self, top: int | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.top = top
        self.add_state("curve_sums", torch.zeros(2, len(THRESHOLDS), dtype=torch.float64), "sum")

    def selections(self, scores: np.ndarray) -> np.ndarray:
        """Those whose `masks_for` this metric will ask the probability under."""
        return np.vstack([by_threshold(scores), by_rank(scores, self.top)])

    def update(self, scores: np.ndarray, probability: Probability) -> None:
        curves = drops(by_threshold(scores), probability)  # (2, thresholds)
        aucpc, aospc = areas(curves)
        comprehensiveness, sufficiency = drops(by_rank(scores, self.top), probability).mean(1)
        self.add([aucpc, aospc, comprehensiveness, sufficiency])
        self.curve_sums += torch.as_tensor(curves, device=self.device)

    def curves(self) -> dict[str, Any]:
        comprehensiveness, sufficiency = (self.curve_sums / self.n_posts).tolist()
        return {"comprehensiveness": comprehensiveness, "sufficiency": sufficiency}
