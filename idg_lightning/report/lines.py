"""How methods and their intervals look in every figure."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from idg_lightning.draw.style import GREY, PALETTE
from idg_lightning.evaluation.results import Estimate

_METHODS = ("idg", "ig", "shap", "interaction", "idg_word")
_DASHES = ("-", "--", "-.", (0, (3, 1, 1, 1, 1, 1)), (0, (6, 1.5)))


def line_of(method: str, methods: Iterable[str]) -> dict[str, Any]:
    """A method keeps its colour and dashes in every figure."""
    if method == "random":
        return {"color": GREY, "linestyle": ":"}
    place = [name for name in dict.fromkeys([*_METHODS, *methods]) if name != "random"].index(method)
    return {"color": PALETTE[place % len(PALETTE)], "linestyle": _DASHES[place % len(_DASHES)]}


def whiskers(estimates: Sequence[Estimate]) -> np.ndarray:
    return np.array([[one["mean"] - one["low"], one["high"] - one["mean"]] for one in estimates]).T.clip(min=0)
