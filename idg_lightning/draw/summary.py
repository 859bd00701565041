"""The sentences above a text: what was decided, which phrase carries it, and what would flip it."""

from collections.abc import Sequence

from idg_lightning.edit import Edit

MOST_QUOTED = 3
MOST_REMOVED = 8
LONGEST_QUOTE = 80
"""In characters."""


def decision(label: str, probability: float, predicted: Sequence[str] | None) -> str:
    """
    >>> decision("rude", 0.9, ["threat", "rude"])
    'The model decides for rude (p = 0.900), and for threat.'
    >>> decision("rude", 0.1, [])
    'The model decides for no class; rude has p = 0.100.'
    """
    if predicted is None:
        return f"The model gives {label} p = {probability:.3f}."
    if label not in predicted:
        return f"The model decides for {_classes(predicted)}; {label} has p = {probability:.3f}."
    others = [name for name in predicted if name != label]
    also = f", and for {_classes(others)}" if others else ""
    return f"The model decides for {label} (p = {probability:.3f}){also}."


def carriers(phrases: Sequence[str], label: str, is_score: bool = False, are_weak: bool = False) -> str:
    """
    >>> carriers(["dull mess", "plot"], "negative")
    '“dull mess” speaks most for negative, then “plot”.'
    """
    if not phrases:
        return "No phrase raises it." if is_score else f"No phrase speaks clearly for {label}."
    first, *others = list(dict.fromkeys(phrases))[:MOST_QUOTED]
    if are_weak:
        return f"No phrase speaks clearly for {label}; {_quoted([first])} does most."
    claim = "raises it most" if is_score else f"speaks most for {label}"
    return f"{_quoted([first])} {claim}{f', then {_quoted(others)}' if others else ''}."


def flip(edit: Edit | None) -> str:
    if edit is None:
        return "No deletion was found that changes the decision."
    removed = _quoted(edit.removed[:MOST_REMOVED])
    if len(edit.removed) > MOST_REMOVED:
        removed += f" and {len(edit.removed) - MOST_REMOVED} more"
    return f"Without {removed} it decides for {_classes(edit.predicted)} ({edit.label}: p = {edit.probability:.3f})."


def shortened(text: str, length: int) -> str:
    """With its middle left out, so that both ends of a phrase show.

    >>> shortened("one two three four five six", 20)
    'one two … five six'
    """
    if len(text) <= length:
        return text
    start = text[: length // 2].rsplit(" ", 1)[0]
    end = text[-(length // 2) :].split(" ", 1)[-1]
    return f"{start} … {end}"


def _classes(names: Sequence[str]) -> str:
    return ", ".join(names) or "no class"


def _quoted(phrases: Sequence[str]) -> str:
    return ", ".join(f"“{shortened(phrase, LONGEST_QUOTE)}”" for phrase in phrases)
