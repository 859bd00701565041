"""Dropout for the CPU, where torch spends a tenth of a training step drawing one number per entry."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import nn

DRAWS_PER_INT64 = 4
"""One random 64-bit number is read as four of 16 bits."""
INT16 = torch.iinfo(torch.int16)
LEVELS = 2**INT16.bits
"""The values that a draw can take. The rate is rounded to a whole number of them."""
MAX_RATE = 0.99
"""Higher rates are left to torch: near 1, the rounding would leave few levels to keep, or none."""


@contextmanager
def fast_dropout(model: nn.Module) -> Iterator[None]:
    layers = [module for module in model.modules() if type(module) is nn.Dropout and 0 < module.p < MAX_RATE]
    for layer in layers:
        layer.forward = partial(_drop, layer)  # type: ignore[method-assign]
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _drop(layer: nn.Dropout, inputs: torch.Tensor) -> torch.Tensor:
    """inputs · keep / (1 - rate), where an entry is dropped if its draw is among the lowest rate · LEVELS values."""
    if not layer.training or inputs.device.type != "cpu":
        return nn.Dropout.forward(layer, inputs)
    dropped_levels = round(layer.p * LEVELS)
    keep = _int16_draws(inputs.numel()).view(inputs.shape) >= INT16.min + dropped_levels
    scale = LEVELS / (LEVELS - dropped_levels)
    return inputs * keep.view(torch.uint8).to(inputs.dtype) * scale


def _int16_draws(count: int) -> torch.Tensor:
    """Uniform over all values of int16."""
    numbers = torch.empty(count // DRAWS_PER_INT64 + 1, dtype=torch.int64)
    numbers.random_(torch.iinfo(torch.int64).min, None)
    return numbers.view(torch.int16)[:count]
