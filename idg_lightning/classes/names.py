"""What a class's name does and does not say."""

import re
from collections.abc import Sequence

YES_CODES = ("1", "true", "yes", "y")
NO_CODES = ("0", "false", "no", "n")

_UNNAMED = re.compile(r"LABEL_\d+")
_NUMBER = re.compile(r"-?\d+")
_HARMLESS = re.compile(
    r"(no|non|not)[-_ ].*|(no|non|not)(hate|toxic|offensive|spam).*"
    r"|none|normal|neither|harmless|benign|clean|safe|ok|okay|fine|ham|acceptable|civil|polite",
    re.IGNORECASE,
)
_HARMLESS_BESIDE_HARM = ("negative", "neutral", "other")
"""Harmless as the other side of a harmful class, and a class of their own elsewhere."""
_HARMFUL = re.compile(r"toxic|hate|offens|abus|insult|obscen|threat|harass|spam|unsafe|harmful|rude", re.IGNORECASE)


def find_name(name: object, names: Sequence[str]) -> int | None:
    """Where `name` stands in `names`: as it is spelt, or else in any letter case."""
    if str(name) in names:
        return names.index(str(name))
    folded = [one.casefold() for one in names]
    return folded.index(str(name).casefold()) if str(name).casefold() in folded else None


def are_unnamed(outputs: Sequence[str]) -> bool:
    """Whether these are the names that transformers makes up."""
    return all(_UNNAMED.fullmatch(name) for name in outputs)


def is_code(name: str) -> bool:
    """Whether it is a number, a yes or a no, which says nothing of what the class is."""
    return bool(_NUMBER.fullmatch(name)) or name.casefold() in (*YES_CODES, *NO_CODES)


def sounds_harmless(name: str) -> bool:
    """Whether this is one of the usual names for the absence of what a classifier looks for.

    >>> sounds_harmless("non-hateful"), sounds_harmless("Normal"), sounds_harmless("nonsense")
    (True, True, False)
    """
    return bool(_HARMLESS.fullmatch(name))


def sounds_harmful(name: str) -> bool:
    return bool(_HARMFUL.search(name)) and not sounds_harmless(name)


def may_mean_absence(name: str) -> bool:
    """Whether a label that is no output of a model may stand for none of its outputs."""
    return sounds_harmless(name) or name.casefold() in (*_HARMLESS_BESIDE_HARM, *NO_CODES)
