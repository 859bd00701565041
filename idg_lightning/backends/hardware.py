"""Which device, number format and gradient mode to compute in."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from idg_lightning.backends.private_torch import cpu_has_bf16
from idg_lightning.choices import PRECISIONS
from idg_lightning.errors import UserError, first_line, require_choice


def choose_device(device: str | torch.device | None) -> torch.device:
    if device in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"device={device} cannot be used ({first_line(error)}). Try cpu or cuda.") from error


def choose_dtype(precision: str | int, device: torch.device) -> torch.dtype:
    """`auto` takes bf16 only where instructions exist for it: emulated, it is slower than fp32."""
    require_choice("precision", str(precision), PRECISIONS)
    if precision != "auto":
        return torch.bfloat16 if precision == "bf16" else torch.float32
    if device.type == "cuda":
        fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        fast = device.type == "cpu" and cpu_has_bf16()
    return torch.bfloat16 if fast else torch.float32


@contextmanager
def gradient_mode(device: torch.device, enabled: bool) -> Iterator[None]:
    """Also undoes a caller's inference mode and autocast, as a Lightning test loop sets them."""
    with torch.inference_mode(False), torch.set_grad_enabled(enabled), torch.autocast(device.type, enabled=False):
        yield
