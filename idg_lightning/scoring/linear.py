"""Frozen linear layers on oneDNN: over twice torch's default rate in fp32, with weights laid out once."""

from typing import Any

import torch
from torch import nn


class FrozenLinear:
    """Stands in for a linear layer's `forward`. It gives gradients for the input only."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, dtype: torch.dtype) -> None:
        self.weight, self.bias = weight.to(dtype).contiguous(), None if bias is None else bias.to(dtype)
        self.packed: dict[bool, torch.Tensor] | None = None
        self.first_token_only = False
        self.onednn = _has_onednn(self.weight)

    def pack(self) -> None:
        """From now on, keep the weights in the kernel's own layout. This pays after a few texts."""
        self.packed = {}

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        if self.first_token_only:
            first: torch.Tensor = _Product.apply(inputs[:, :1].to(self.weight.dtype), self)
            return nn.functional.pad(first, (0, 0, 0, inputs.shape[1] - 1))
        return _Product.apply(inputs.to(self.weight.dtype), self)

    def multiply(self, rows: torch.Tensor, backward: bool) -> torch.Tensor:
        weight, bias = (self.weight.T, None) if backward else (self.weight, self.bias)
        if not self.onednn or (backward and self.packed is None and weight.dtype == torch.bfloat16):
            with torch.autocast(rows.device.type, enabled=False):
                return nn.functional.linear(rows, weight, bias)
        if self.packed is not None:
            if backward not in self.packed:
                self.packed[backward] = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 256)
            weight = self.packed[backward]
        return torch.ops.mkldnn._linear_pointwise(rows.contiguous(), weight, bias, "none", [], "")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: torch.Tensor, layer: FrozenLinear) -> torch.Tensor:
        context.layer = layer
        return layer.multiply(inputs, backward=False)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:  # type: ignore[override]
        return context.layer.multiply(gradient, backward=True), None


def freeze_linear_layers(model: Any, dtype: torch.dtype) -> dict[nn.Module, FrozenLinear]:
    """Reroute the plain linear layers of `model`. Subclasses may compute something else, and are left.

    The head costs nothing, and stays in fp32: in bf16 a logit would have under three digits.
    """
    from transformers.pytorch_utils import Conv1D

    body = {module for name, module in model.base_model.named_modules() if "pooler" not in name}
    layers = {}
    for layer in model.modules():
        if type(layer) in (nn.Linear, Conv1D) and "forward" not in vars(layer):
            weight = layer.weight.T if type(layer) is Conv1D else layer.weight
            layer.forward = layers[layer] = FrozenLinear(weight, layer.bias, dtype if layer in body else torch.float32)
    return layers


def _has_onednn(weight: torch.Tensor) -> bool:
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    if weight.device.type != "cpu" or not x86 or not torch.backends.mkldnn.is_available():
        return False
    return weight.dtype == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
