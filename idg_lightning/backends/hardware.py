"""Which device, number format and gradient mode to compute in."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from idg_lightning.backends.private_torch import cpu_has_bf16
from idg_lightning.choices import PRECISIONS
from idg_lightning.errors import UserError, first_line, require_choice

HALF_DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}


def choose_device(device: str | torch.device | None) -> torch.device:
    if device in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"device={device} cannot be used ({first_line(error)}). Try cpu or cuda.") from error


def has_bf16(device: torch.device) -> bool:
    """Whether it has instructions for it. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and cpu_has_bf16()


def half_precisions(precision: str | int, device: torch.device, of_weights: torch.dtype) -> list[str]:
    """The 16-bit formats to try, the best first.

    fp16 rounds eight times more finely than bf16, so that hardly a node of an integral is done again in fp32. But a
    model that was saved in bf16 may need its range, and each of its weights would be converted for each product.
    """
    require_choice("precision", str(precision), PRECISIONS)
    if precision != "auto":
        return [str(precision)] if precision in HALF_DTYPES else []
    usable = {"fp16": device.type == "cuda" and of_weights != torch.bfloat16, "bf16": has_bf16(device)}
    return [name for name in usable if usable[name]]


@contextmanager
def gradient_mode(device: torch.device, enabled: bool) -> Iterator[None]:
    """Also undoes a caller's inference mode and autocast, as a Lightning test loop sets them."""
    with torch.inference_mode(False), torch.set_grad_enabled(enabled), torch.autocast(device.type, enabled=False):
        yield
