"""Every call into torch's private interface. Where one is missing, the callers take the plain route."""

from typing import Any

import torch

PACKED_FOR_ROWS = 256
"""The batch that a kernel lays a weight out for. Other sizes work too."""


def cpu_has_bf16() -> bool:
    """Whether the CPU has instructions for it. Emulated, it is slower than fp32."""
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return bool(supported and supported())


def has_onednn_linear(device: torch.device, dtype: torch.dtype) -> bool:
    on_x86 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    if not on_x86 or not torch.backends.mkldnn.is_available():
        return False
    needed = ("_linear_pointwise", "_reorder_linear_weight", "_is_mkldnn_bf16_supported")
    if not all(hasattr(torch.ops.mkldnn, name) for name in needed):
        return False
    return dtype == torch.float32 or (dtype == torch.bfloat16 and bool(torch.ops.mkldnn._is_mkldnn_bf16_supported()))


def onednn_pack(weight: torch.Tensor) -> torch.Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), PACKED_FOR_ROWS)


def onednn_linear(rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows.contiguous(), weight, bias, "none", [], "")


def has_mkl_linear(device: torch.device, dtype: torch.dtype) -> bool:
    built_in = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    needed = ("_mkl_linear", "_mkl_reorder_linear_weight")
    suits = device.type == "cpu" and dtype == torch.float32
    return suits and built_in and all(hasattr(torch.ops.mkl, name) for name in needed)


def mkl_pack(weight: torch.Tensor) -> torch.Tensor:
    return torch.ops.mkl._mkl_reorder_linear_weight(weight.contiguous(), PACKED_FOR_ROWS)


def mkl_linear(
    rows: torch.Tensor, packed: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None
) -> torch.Tensor:
    """torch uses `packed` only for the number of rows that it is told, though MKL's layout serves any number."""
    return torch.ops.mkl._mkl_linear(rows.contiguous(), packed, weight, bias, len(rows))


def times_changed(tensor: torch.Tensor) -> int:
    """How often it was written to in place; 0 where torch does not count."""
    return 0 if tensor.is_inference() else getattr(tensor, "_version", 0)


def without_compilation(model: Any) -> Any:
    """The module inside what `torch.compile` returns."""
    return getattr(model, "_orig_mod", model)
