"""95% intervals by resampling posts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

RESAMPLES = 1000

Resampled = dict[str, np.ndarray]
"""By metric: its value on the posts as they are, then on each resample of them."""


def post_counts(n_posts: int) -> Iterator[np.ndarray]:
    """How often each post is drawn. The draws depend on `n_posts` alone, which pairs up the methods."""
    generator = np.random.default_rng(n_posts)
    yield np.ones(n_posts)
    for _ in range(RESAMPLES):
        yield np.bincount(generator.integers(n_posts, size=n_posts), minlength=n_posts).astype(float)


def interval(resampled: np.ndarray, n_posts: int) -> dict[str, float]:
    """The percentile interval, over the resamples on which the metric is defined."""
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return {"mean": float(resampled[0]), "low": float(low), "high": float(high), "n": n_posts}


def intervals(resampled: Resampled, n_posts: int) -> dict[str, dict[str, float]]:
    return {name: interval(values, n_posts) for name, values in resampled.items() if np.isfinite(values[0])}


def ratio(numerator: Any, denominator: Any, otherwise: float = 0.0) -> np.ndarray:
    numerator, denominator = np.broadcast_arrays(numerator, denominator)
    return np.divide(numerator, denominator, out=np.full(numerator.shape, otherwise), where=denominator != 0)


class PerPost(Metric):
    """Keeps a row of numbers for each post. By default each column is a metric, and its mean the result."""

    full_state_update = False
    names: tuple[str, ...] = ()
    numbers: list[torch.Tensor]
    sizes: list[torch.Tensor]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("numbers", [], "cat")
        self.add_state("sizes", [], "cat")

    def add(self, row: Any) -> None:
        self.numbers.append(torch.as_tensor(np.ravel(row), dtype=torch.float64, device=self.device))
        self.sizes.append(torch.tensor([len(self.numbers[-1])], device=self.device))

    def rows(self) -> list[np.ndarray]:
        return np.split(dim_zero_cat(self.numbers).cpu().numpy(), dim_zero_cat(self.sizes).cumsum(0)[:-1].tolist())

    def table(self) -> np.ndarray:
        """Posts by columns; short rows end in zeros."""
        rows = self.rows()
        width = max(map(len, rows))
        return np.stack([np.pad(row, (0, width - len(row))) for row in rows])

    def statistics(self, means: np.ndarray) -> Resampled:
        return dict(zip(self.names, means.T, strict=True))

    def resample(self) -> Resampled:
        table = self.table()
        return self.statistics(np.stack([counts @ table for counts in post_counts(len(table))]) / len(table))

    def compute(self) -> dict[str, torch.Tensor]:
        return {name: torch.tensor(value[0]) for name, value in self.statistics(self.table().mean(0)[None]).items()}

    def curves(self) -> dict[str, Any]:
        """Mean curves for the figures."""
        return {}
