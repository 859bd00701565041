"""How the probability falls when the words that score highest are removed, or kept alone.

A selection is a boolean array whose last axis is the words.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from idg_lightning.metrics.bootstrap import PerPost, ratio

THRESHOLDS = np.linspace(0, 1, 100)
TOP_PERCENTS = np.array([1, 5, 10, 20, 50])

Probability = Callable[[np.ndarray], np.ndarray]
"""The explained class's probability with only the True words of each mask (masks, words) kept."""


def by_threshold(scores: np.ndarray) -> np.ndarray:
    """For each threshold, what has a positive, L1-normalised score that reaches it."""
    shares = ratio(scores, np.abs(scores).sum())
    return (shares >= THRESHOLDS[:, None]) & (shares > 0)


def by_rank(scores: np.ndarray, top: int | None = None) -> np.ndarray:
    """The `top` words, or each of the top percents rounded up. Of tied words the earlier ranks higher.

    >>> by_rank(np.array([0.1, 0.7, 0.2])).sum(1).tolist()
    [1, 1, 1, 1, 2]
    """
    counts = np.array([top]) if top else -(-TOP_PERCENTS * len(scores) // 100)
    return np.argsort(-scores, kind="stable").argsort() < counts[:, None]


def masks_for(selections: np.ndarray) -> np.ndarray:
    """The whole text, then the text without each selection, then each selection alone."""
    flat = selections.reshape(-1, selections.shape[-1])
    return np.vstack([np.ones_like(flat[:1]), ~flat, flat])


def drops(selections: np.ndarray, probability: Probability) -> np.ndarray:
    """Comprehensiveness and sufficiency, along a new first axis."""
    probabilities = probability(masks_for(selections))
    return (probabilities[0] - probabilities[1:]).reshape(2, *selections.shape[:-1])


def areas(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """AUCPC, the area under the comprehensiveness curve, and AOSPC, 1 less the area under the sufficiency curve."""
    comprehensiveness, sufficiency = np.trapezoid(curves, THRESHOLDS)
    return comprehensiveness, 1 - sufficiency


class Faithfulness(PerPost):
    names = ("aucpc", "aospc", "comprehensiveness", "sufficiency")
    curve_sums: torch.Tensor

    def __init__(self, top: int | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.top = top
        self.add_state("curve_sums", torch.zeros(2, len(THRESHOLDS), dtype=torch.float64), "sum")

    def update(self, scores: np.ndarray, probability: Probability) -> None:
        curves = drops(by_threshold(scores), probability)
        self.add([*areas(curves), *drops(by_rank(scores, self.top), probability).mean(1)])
        self.curve_sums += torch.as_tensor(curves, device=self.device)

    def curves(self) -> dict[str, Any]:
        return dict(zip(self.names[2:], (self.curve_sums / self.update_count).tolist(), strict=True))
