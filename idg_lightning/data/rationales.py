"""Users' rationales: word masks or character offsets."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from idg_lightning.data.corpus import mean_rationale
from idg_lightning.errors import UserError
from idg_lightning.text.words import Text

FORMS = ("auto", "words", "offsets")


def read_numbers(cell: Any) -> list[Any] | None:
    """A list of numbers, or a list of such lists; None for a blank cell.

    >>> read_numbers("0 1 1"), read_numbers("[[0, 4], [9, 12]]")
    ([0.0, 1.0, 1.0], [[0.0, 4.0], [9.0, 12.0]])
    """
    if cell is None or not str(cell).strip():
        return None
    try:
        if not isinstance(cell, list):
            cell = str(cell).strip().lower().replace("(", "[").replace(")", "]")
            cell = json.loads(cell) if "," in cell and "[" in cell else re.findall(r"[^\s,;\[\]]+", cell)
        numbers = [list(map(float, item)) if isinstance(item, list) else float(item) for item in cell]
        values = np.hstack([0, *numbers])
        if len({isinstance(item, list) for item in numbers}) > 1 or not (np.isfinite(values) & (values >= 0)).all():
            raise ValueError
    except (ValueError, TypeError):
        raise UserError("The rationale is not a list of numbers. Write it as [0, 1, 1] or [[4, 9]].") from None
    return numbers


def infer_form(column: Sequence[list[Any] | None]) -> str:
    """Decided for the whole column, since a lone [0, 1] could be either."""
    return "offsets" if any(np.hstack([0, *numbers]).max() > 1 for numbers in column if numbers) else "words"


def to_rationale(numbers: list[Any], form: str, text: Text) -> tuple[tuple[float, ...] | None, str | None]:
    """A share for each word of `text`, or why there is none."""
    if not numbers:
        return None, "empty"
    nested = isinstance(numbers[0], list)
    if form == "words":
        chunks = [match.span() for match in re.finditer(r"\S+", text.string)]
        masks = numbers if nested else [numbers]
        masks = [_by_word(chunks, mask, text) if len(mask) == len(chunks) else mask for mask in masks]
        return mean_rationale(masks, len(text))
    spans = numbers if nested else [[offset, offset + 1] for offset in numbers]
    if any(len(span) != 2 or span[1] > len(text.string) for span in spans):
        return None, "wrong length"
    return mean_rationale([_by_word(spans, [1.0] * len(spans), text)], len(text))


def _by_word(spans: Sequence[Sequence[float]], marks: Sequence[float], text: Text) -> list[float]:
    """A word takes the highest mark on any of its characters."""
    characters = np.zeros(len(text.string))
    for (start, end), mark in zip(spans, marks, strict=True):
        characters[int(start) : int(end)] = mark
    return [float(characters[start:end].max(initial=0)) for start, end in text.spans]
