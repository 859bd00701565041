"""Frozen linear layers on oneDNN, with weights laid out once."""

from typing import Any

import torch
from torch import nn

from idg_lightning.backends.private_torch import has_onednn_linear, onednn_linear, onednn_pack


class FrozenLinear:
    """Stands in for a linear layer's `forward`. It gives gradients for the input only."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, dtype: torch.dtype) -> None:
        self.weight = weight.to(dtype).contiguous()
        self.bias = None if bias is None else bias.to(dtype)
        self.onednn = has_onednn_linear(self.weight)
        self.packed: dict[bool, torch.Tensor] | None = None
        """The weight in the kernel's layout, for the forward (False) and the backward pass (True)."""
        self.first_token_only = False

    def pack(self) -> None:
        """From now on, keep the weights in the kernel's own layout. This pays after a few texts."""
        self.packed = {}

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        if self.first_token_only:
            first: torch.Tensor = _Product.apply(inputs[:, :1].to(self.weight.dtype), self)
            return nn.functional.pad(first, (0, 0, 0, inputs.shape[1] - 1))
        return _Product.apply(inputs.to(self.weight.dtype), self)

    def multiply(self, rows: torch.Tensor, backward: bool) -> torch.Tensor:
        weight = self.weight.T if backward else self.weight
        bias = None if backward else self.bias
        unpacked_bf16_backward = backward and self.packed is None and weight.dtype == torch.bfloat16
        if not self.onednn or unpacked_bf16_backward:
            with torch.autocast(rows.device.type, enabled=False):
                return nn.functional.linear(rows, weight, bias)
        if self.packed is None:
            return onednn_linear(rows, weight, bias)
        if backward not in self.packed:
            self.packed[backward] = onednn_pack(weight)
        return onednn_linear(rows, self.packed[backward], bias)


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
            layers[layer] = FrozenLinear(weight, layer.bias, dtype if layer in body else torch.float32)
            layer.forward = layers[layer]
    return layers
