"""Batches bounded by a token budget."""

from collections.abc import Sequence


def next_batch(lengths: Sequence[int], start: int, budget: int, spare: int) -> int:
    """Where the batch from `start` ends. `lengths` descend; at most `spare` tokens are spent on padding.

    >>> next_batch([5, 5, 4, 2], 0, budget=100, spare=1), next_batch([5, 5, 4, 2], 0, budget=12, spare=9)
    (3, 2)
    """
    width = lengths[start]
    last = min(len(lengths), start + max(1, budget // width))
    for end in range(start + 1, last):
        spare -= width - lengths[end]
        if spare < 0:
            return end
    return last
