"""Batches bounded by a token budget."""

from collections.abc import Callable

import numpy as np
import torch

CPU_TOKEN_BUDGET = 1024
CPU_GRADIENT_TOKENS = 512
"""A batch holds every activation for its way back. A larger one takes fresh pages each time, and is slower a token."""
GPU_TOKEN_BUDGET = 32768
CPU_CALL_TOKENS = 32
"""A call of the model costs a CPU about as much as this many tokens, so that much padding is worth one call less."""
GPU_PADDING_SHARE = 0.25
"""A call costs a GPU about as much as a full batch, so this share of the budget may be padding."""

FEWEST_POSTS_AT_ONCE = 32
MOST_POSTS_AT_ONCE = 1024
GPU_WEIGHTS_TIMES_POSTS = 2**37
"""A few seconds of a GPU's work: about the most posts for BERT-base, and the fewest from four billion weights on."""


def posts_at_once(device_type: str, n_weights: int) -> int:
    """Between two writes to disk: enough to fill the device's batches, and little to lose in a crash."""
    if device_type == "cpu":
        return FEWEST_POSTS_AT_ONCE
    return int(np.clip(GPU_WEIGHTS_TIMES_POSTS // n_weights, FEWEST_POSTS_AT_ONCE, MOST_POSTS_AT_ONCE))


class Batcher:
    """Deals rows into batches of similar length. The budget halves whenever the device runs out of memory."""

    def __init__(self, device: torch.device, token_budget: int | None) -> None:
        self.on_cpu = device.type == "cpu"
        self.token_budget = token_budget or (CPU_TOKEN_BUDGET if self.on_cpu else GPU_TOKEN_BUDGET)
        self.gradient_tokens = CPU_GRADIENT_TOKENS if self.on_cpu and not token_budget else self.token_budget

    def run(self, lengths: np.ndarray, work: Callable[[np.ndarray], None], may_pad: bool) -> None:
        """Call `work` on batches of row indices, longest rows first."""
        padding = CPU_CALL_TOKENS if self.on_cpu else int(self.token_budget * GPU_PADDING_SHARE)
        waiting = np.argsort(-lengths, kind="stable")
        while len(waiting):
            width = lengths[waiting[0]]
            budget = min(self.token_budget, self.gradient_tokens) if torch.is_grad_enabled() else self.token_budget
            fitting = waiting[: max(1, budget // width)]
            size = rows_within_padding(lengths[fitting], padding if may_pad else 0)
            try:
                work(waiting[:size])
                waiting = waiting[size:]
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                self.token_budget = int(size * width // 2)


def rows_within_padding(lengths: np.ndarray, padding: int) -> int:
    """How many of the first rows, whose `lengths` descend, need at most `padding` tokens to be equally long.

    >>> rows_within_padding(np.array([5, 5, 4, 2]), padding=1)
    3
    """
    padding_so_far = np.cumsum(lengths[0] - lengths)
    return int((padding_so_far <= padding).sum())
