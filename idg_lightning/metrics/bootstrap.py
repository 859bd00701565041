"""95% intervals by resampling posts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

RESAMPLES = 1000
INTERVAL_PERCENTILES = (2.5, 97.5)

Resampled = dict[str, np.ndarray]
"""By metric: its value on the posts as they are, then on each resample of them."""


def post_counts(n_posts: int) -> Iterator[np.ndarray]:
    """How often each post is drawn: once each, and then in each resample.

    The draws depend on `n_posts` alone, which pairs up the methods.
    """
    generator = np.random.default_rng(n_posts)
    yield np.ones(n_posts)
    for _ in range(RESAMPLES):
        drawn = generator.integers(n_posts, size=n_posts)
        yield np.bincount(drawn, minlength=n_posts).astype(float)


def interval(resampled: np.ndarray, n_posts: int) -> dict[str, float]:
    """The percentile interval, over the resamples on which the metric is defined."""
    low, high = np.nanpercentile(resampled, INTERVAL_PERCENTILES)
    return {"mean": float(resampled[0]), "low": float(low), "high": float(high), "n": n_posts}


def intervals(resampled: Resampled, n_posts: int) -> dict[str, dict[str, float]]:
    """For each metric that is defined on the posts as they are."""
    return {name: interval(values, n_posts) for name, values in resampled.items() if np.isfinite(values[0])}


def mean_interval(values: np.ndarray) -> dict[str, float]:
    means = np.array([counts @ values for counts in post_counts(len(values))]) / len(values)
    return interval(means, len(values))


def paired_difference(first: Mapping[str, float], second: Mapping[str, float]) -> dict[str, float] | None:
    """The mean of first - second over the posts that both have, by id; None if there are none."""
    differences = np.array([value - second[post] for post, value in first.items() if post in second])
    return mean_interval(differences) if len(differences) else None


def ratio(numerator: Any, denominator: Any, otherwise: float = 0.0) -> np.ndarray:
    """numerator / denominator, and `otherwise` where the denominator is 0."""
    numerator, denominator = np.broadcast_arrays(numerator, denominator)
    quotient = np.full(numerator.shape, otherwise)
    return np.divide(numerator, denominator, out=quotient, where=denominator != 0)


class PerPost(Metric):
    """Keeps a row of numbers for each post. By default each column is a metric, and its mean the result.

    A subclass sets `names`, and its `update` calls `add`. One that is no plain mean overrides `statistics`.
    """

    full_state_update = False
    names: tuple[str, ...] = ()
    numbers: list[torch.Tensor]
    """Each post's row."""
    sizes: list[torch.Tensor]
    """Each row's length, since syncing joins the rows end to end."""

    def __init__(self, **options: Any) -> None:
        # torchmetrics clears a cached result on `update`, but not on `merge_state`.
        super().__init__(**{"compute_with_cache": False, **options})
        self.add_state("numbers", [], "cat")
        self.add_state("sizes", [], "cat")

    @property
    def n_posts(self) -> int:
        """The rows held. Unlike `update_count`, it includes those that were merged in."""
        return len(self.sizes)

    @property
    def update_called(self) -> bool:
        """Merged rows count too, or `compute` would warn that there are none."""
        return self.n_posts > 0

    def add(self, row: Any) -> None:
        numbers = torch.as_tensor(np.ravel(row), dtype=torch.float64, device=self.device)
        self.numbers.append(numbers)
        self.sizes.append(torch.tensor([len(numbers)], device=self.device))

    def merge_state(self, incoming_state: dict[str, Any] | Metric) -> None:
        """Take in another metric's posts, after those held. The other metric is left as it is."""
        incoming = incoming_state.metric_state if isinstance(incoming_state, Metric) else incoming_state
        own_numbers = self.numbers
        own_sizes = self.sizes
        super().merge_state(incoming_state)  # it would put the incoming rows first
        self.numbers = [*own_numbers, *incoming["numbers"]]
        self.sizes = [*own_sizes, *incoming["sizes"]]

    def reorder(self, order: Sequence[int] | np.ndarray) -> None:
        """Row i becomes the one that was at `order[i]`, so `np.argsort(keys)` sorts the rows by their keys.

        The bootstrap draws rows by position, so its intervals depend on their order.
        """
        if sorted(order) != list(range(self.n_posts)):
            raise ValueError(f"The order must name each of the {self.n_posts} rows once.")
        self.numbers = [self.numbers[row] for row in order]
        self.sizes = [self.sizes[row] for row in order]

    def rows(self) -> list[np.ndarray]:
        numbers = dim_zero_cat(self.numbers).cpu().numpy()
        row_ends = dim_zero_cat(self.sizes).cumsum(0).tolist()
        return np.split(numbers, row_ends[:-1])

    def table(self) -> np.ndarray:
        """Posts by columns; short rows end in zeros."""
        rows = self.rows()
        table = np.zeros((len(rows), max(map(len, rows))))
        for post, row in enumerate(rows):
            table[post, : len(row)] = row
        return table

    def statistics(self, means: np.ndarray) -> Resampled:
        """The metrics, from the table's column means in each resample (resamples, columns)."""
        return dict(zip(self.names, means.T, strict=True))

    def resample(self) -> Resampled:
        table = self.table()  # (posts, columns)
        sums = np.stack([counts @ table for counts in post_counts(len(table))])  # (resamples, columns)
        return self.statistics(sums / len(table))

    def compute(self) -> dict[str, torch.Tensor]:
        means = self.table().mean(0, keepdims=True)  # (1, columns)
        return {name: torch.tensor(values[0]) for name, values in self.statistics(means).items()}

    def curves(self) -> dict[str, Any]:
        """Mean curves for the figures."""
        return {}
