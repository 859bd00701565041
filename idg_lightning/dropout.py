"""Dropout for the CPU, where torch spends a tenth of a training step drawing one number per entry."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import nn

LEVELS = 2**16


@contextmanager
def fast_dropout(model: nn.Module) -> Iterator[None]:
    layers = [module for module in model.modules() if type(module) is nn.Dropout and 0 < module.p < 0.99]
    for layer in layers:
        layer.forward = partial(_drop, layer)  # type: ignore[method-assign]
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _drop(layer: nn.Dropout, inputs: torch.Tensor) -> torch.Tensor:
    """Four entries share one 64-bit draw."""
    if not layer.training or inputs.device.type != "cpu":
        return nn.Dropout.forward(layer, inputs)
    draws = torch.empty(inputs.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    dropped = round(layer.p * LEVELS)
    keep = draws[: inputs.numel()].view(inputs.shape) >= dropped - LEVELS // 2
    return inputs * keep.view(torch.uint8).to(inputs.dtype) * (LEVELS / (LEVELS - dropped))
