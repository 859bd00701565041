"""Batches of posts of similar length, shared out over ranks."""

import math
import random
from collections.abc import Iterator, Sequence

from torch.utils.data import DistributedSampler

POOL = 50
"""Batches sorted by length together in training: few enough that batches differ between epochs."""


class LengthBuckets(DistributedSampler[tuple[int, list[int]]]):
    """Yields one rank's batches, a part after another, each as the part's index and positions in it.

    Every post goes to exactly one rank, and all ranks take equally many steps. Each step's posts are dealt round the
    ranks in order of length, which balances the work; a rank may get an empty batch. Being a `DistributedSampler`
    keeps Lightning from adding its own, which repeats posts.
    """

    def __init__(
        self,
        lengths: Sequence[Sequence[int]],
        batch_sizes: Sequence[int],
        rank: int,
        ranks: int,
        shuffle: bool,
        seed: int,
    ) -> None:
        super().__init__(lengths, ranks, rank, shuffle, seed)  # type: ignore[arg-type]
        self.parts = [(own, batch_size * ranks) for own, batch_size in zip(lengths, batch_sizes, strict=True)]

    def __len__(self) -> int:
        return sum(math.ceil(len(lengths) / step_size) for lengths, step_size in self.parts)

    def __iter__(self) -> Iterator[tuple[int, list[int]]]:
        for index, (lengths, step_size) in enumerate(self.parts):
            for step in self._steps(lengths, step_size):
                yield index, step[self.rank :: self.num_replicas]

    def _steps(self, lengths: Sequence[int], step_size: int) -> list[list[int]]:
        generator = random.Random(f"{self.seed} {self.epoch}")
        order = list(range(len(lengths)))
        pools = [order]
        if self.shuffle:
            generator.shuffle(order)
            pools = _chunks(order, POOL * step_size)
        steps = []
        for pool in pools:
            steps += _chunks(sorted(pool, key=lengths.__getitem__), step_size)
        # Also when not training: with lengths mixed, the progress bar's time left holds from the start.
        generator.shuffle(steps)
        return steps


def _chunks(items: list[int], size: int) -> list[list[int]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
