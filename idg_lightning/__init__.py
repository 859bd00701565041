"""Phrase-by-phrase explanations of text classifiers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from idg_lightning.errors import UserError

if TYPE_CHECKING:
    from idg_lightning.api.audits import compare_groups, compare_runs, swap_terms
    from idg_lightning.api.evaluate import evaluate
    from idg_lightning.api.explainer import Explainer
    from idg_lightning.api.frames import to_frame
    from idg_lightning.api.results import Results
    from idg_lightning.edit import Edit
    from idg_lightning.explanation import Explanation, Explanations, Phrase

__all__ = [
    "Edit",
    "Explainer",
    "Explanation",
    "Explanations",
    "Phrase",
    "Results",
    "UserError",
    "compare_groups",
    "compare_runs",
    "evaluate",
    "swap_terms",
    "to_frame",
]

_MODULES = {
    "Edit": "edit",
    "Explainer": "api.explainer",
    "Explanation": "explanation",
    "Explanations": "explanation",
    "Phrase": "explanation",
    "Results": "api.results",
    "compare_groups": "api.audits",
    "compare_runs": "api.audits",
    "swap_terms": "api.audits",
    "evaluate": "api.evaluate",
    "to_frame": "api.frames",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `idg-explain --help` does not wait for torch."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
