"""Phrase-by-phrase explanations of text classifiers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from idg_lightning.errors import UserError

if TYPE_CHECKING:
    from idg_lightning.api.evaluate import evaluate
    from idg_lightning.api.explainer import Explainer
    from idg_lightning.api.frames import to_frame
    from idg_lightning.api.results import Results
    from idg_lightning.explanation import Explanation, Phrase
    from idg_lightning.flipping import Edit

__all__ = ["Edit", "Explainer", "Explanation", "Phrase", "Results", "UserError", "evaluate", "to_frame"]

_MODULES = {
    "Edit": "flipping",
    "Explainer": "api.explainer",
    "Explanation": "explanation",
    "Phrase": "explanation",
    "Results": "api.results",
    "evaluate": "api.evaluate",
    "to_frame": "api.frames",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `idg-explain --help` does not wait for torch."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
