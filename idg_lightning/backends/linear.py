"""Frozen linear layers, each on the fastest of torch's, MKL's and oneDNN's kernels."""

from collections.abc import Callable
from functools import cache
from timeit import repeat
from typing import Any

import torch
from torch import nn

from idg_lightning.backends.private_torch import (
    PACKED_FOR_ROWS,
    has_mkl_linear,
    has_onednn_linear,
    mkl_linear,
    mkl_pack,
    onednn_linear,
    onednn_pack,
)

SMALLEST_WORTH_CHOOSING = 2**16
"""In weights. A smaller product takes less time than its call."""
TRIAL_WIDTH = 768
TRIALS = 5
LEAST_GAIN = 1.3
"""oneDNN's fp32 kernel is about twice as fast on some CPUs, and a little slower on others. A limit well between the
two keeps a machine's choice, and so its rounding, the same from run to run."""


class FrozenLinear:
    """Stands in for a linear layer's `forward`. It gives gradients for the input only."""

    def __init__(
        self, weight: torch.Tensor, bias: torch.Tensor | None, dtype: torch.dtype, may_copy: bool = True
    ) -> None:
        """Unless it `may_copy`, it holds the weight as it is, and converts it anew for each product if it must."""
        self.dtype = dtype
        self.may_copy = may_copy
        self.weight = weight.to(dtype).contiguous() if may_copy else weight
        self.bias = None if bias is None else bias.to(dtype)
        is_large = weight.numel() >= SMALLEST_WORTH_CHOOSING
        self.onednn = is_large and has_onednn_linear(weight.device, dtype) and onednn_is_faster(dtype)
        self.mkl = is_large and not self.onednn and has_mkl_linear(weight.device, dtype)
        """Once packed. It is torch's own kernel, less laying the weight out anew for each product."""
        self.packed: dict[bool, torch.Tensor] | None = None
        """The weight in the kernel's layout, for the forward (False) and the backward pass (True)."""
        self.first_token_only = False

    def pack(self) -> None:
        """From now on, keep the weights in the kernel's own layout. This pays after a few texts."""
        if self.may_copy and (self.onednn or self.mkl):
            self.packed = {}

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        if self.first_token_only:
            return nn.functional.pad(self._of(inputs[:, :1]), (0, 0, 0, inputs.shape[1] - 1))
        return self._of(inputs)

    def _of(self, inputs: torch.Tensor) -> torch.Tensor:
        inputs = inputs.to(self.dtype)
        kept_from_autocast = self.dtype == torch.float32 and torch.is_autocast_enabled(inputs.device.type)
        on_own_kernel = self.onednn or self.packed is not None
        if not on_own_kernel and self.weight.dtype == self.dtype and not kept_from_autocast:
            return nn.functional.linear(inputs, self.weight, self.bias)
        # Reshaped out here, since a model may not change in place a view that a custom function made.
        rows = inputs.reshape(-1, inputs.shape[-1])
        outputs = _Product.apply(rows, self) if rows.requires_grad else self.multiply(rows, backward=False)
        return outputs.view(*inputs.shape[:-1], -1)

    def multiply(self, rows: torch.Tensor, backward: bool) -> torch.Tensor:
        weight = self.weight.T if backward else self.weight
        if weight.dtype != self.dtype:
            weight = weight.to(self.dtype)
        bias = None if backward else self.bias
        if self.packed is None:
            torch_is_faster = backward and weight.dtype == torch.bfloat16
            if self.onednn and not torch_is_faster:
                return onednn_linear(rows, weight, bias)
            with torch.autocast(rows.device.type, enabled=False):
                return nn.functional.linear(rows, weight, bias)
        if backward not in self.packed:
            self.packed[backward] = onednn_pack(weight) if self.onednn else mkl_pack(weight)
        if self.onednn:
            return onednn_linear(rows, self.packed[backward], bias)
        return mkl_linear(rows, self.packed[backward], weight, bias)


class _Product(torch.autograd.Function):
    """Keeps no converted weight for the backward pass, as autograd's own product would."""

    @staticmethod
    def forward(context: Any, inputs: torch.Tensor, layer: FrozenLinear) -> torch.Tensor:
        context.layer = layer
        return layer.multiply(inputs, backward=False)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:  # type: ignore[override]
        return context.layer.multiply(gradient, backward=True), None


@cache
def onednn_is_faster(dtype: torch.dtype) -> bool:
    """Measured, since no CPU flag tells. In bf16 torch calls oneDNN too, and lays the weight out anew each time."""
    if dtype != torch.float32:
        return True
    generator = torch.Generator().manual_seed(0)
    rows = torch.randn(PACKED_FOR_ROWS, TRIAL_WIDTH, generator=generator, dtype=dtype, device="cpu")
    weight = torch.randn(TRIAL_WIDTH, TRIAL_WIDTH, generator=generator, dtype=dtype, device="cpu")
    packed = onednn_pack(weight)

    def seconds(product: Callable[[], torch.Tensor]) -> float:
        with torch.autocast("cpu", enabled=False):
            return min(repeat(product, number=1, repeat=TRIALS))

    of_torch = seconds(lambda: nn.functional.linear(rows, weight))
    return of_torch > LEAST_GAIN * seconds(lambda: onednn_linear(rows, packed, None))


def freeze_linear_layers(model: Any, dtype: torch.dtype, may_copy: bool) -> dict[nn.Module, FrozenLinear]:
    """Reroute the plain linear layers of `model`. Subclasses may compute something else, and are left.

    The head costs nothing, and stays in fp32: in bf16 a logit would have under three digits.
    """
    from transformers.pytorch_utils import Conv1D

    body = {module for name, module in model.base_model.named_modules() if "pooler" not in name}
    layers = {}
    for layer in model.modules():
        if type(layer) in (nn.Linear, Conv1D) and "forward" not in vars(layer):
            weight = layer.weight.T if type(layer) is Conv1D else layer.weight
            layers[layer] = FrozenLinear(weight, layer.bias, dtype if layer in body else torch.float32, may_copy)
            layer.forward = layers[layer]
    return layers
