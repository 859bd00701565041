"""What our own methods share: options that are checked against `choices.METHOD_OPTIONS`."""

from dataclasses import dataclass, fields
from math import isinf
from numbers import Integral, Real
from typing import Any

from idg_lightning.backends.base import Backend
from idg_lightning.choices import METHOD_OPTIONS, Option
from idg_lightning.errors import UserError, require_choice
from idg_lightning.explainers.base import Method


@dataclass(kw_only=True)
class BuiltIn(Method):
    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            left_out = value is None and field.default is None
            if field.name in METHOD_OPTIONS and not left_out:
                _check(field.name, value, METHOD_OPTIONS[field.name])


@dataclass(kw_only=True)
class MaskMethod(BuiltIn):
    """Needs only outputs under word masks. `removal=auto` is the mask token, or deletion for a model that has none."""

    removal: str = "auto"
    output: str = "log_odds"

    def settings(self, backend: Backend) -> dict[str, Any]:
        return {**super().settings(backend), "removal": self.removal_for(backend)}

    def removal_for(self, backend: Backend) -> str:
        if self.removal == "auto":
            return "mask" if "mask" in backend.removals else "delete"
        backend.require_removal(self.removal)
        return self.removal


def _check(name: str, value: Any, option: Option) -> None:
    if option.choices:
        require_choice(name, value, option.choices)
        return
    is_number = isinstance(value, Integral if option.kind is int else Real) and not isinstance(value, bool)
    if not is_number or not option.least <= value <= option.most:
        noun = "a whole number" if option.kind is int else "a number"
        limits = f"of {option.least:g} or more" if isinf(option.most) else f"from {option.least:g} to {option.most:g}"
        raise UserError(f"{name}={value} is not valid. Give {noun} {limits}.")
