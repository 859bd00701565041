"""Users' rationales: word masks, character offsets, word indices or the quoted words."""

import ast
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from idg_lightning.data.cells import MISSING, plain, with_line_feeds
from idg_lightning.data.columns import how_to_ignore
from idg_lightning.data.corpus import mean_rationale
from idg_lightning.data.quotes import find_quotes
from idg_lightning.errors import UserError
from idg_lightning.text.words import Span, Text

PIECE = re.compile(r"\S+")
ITEM = re.compile(r"[^\s,;\[\]()]+")
INNER_LIST = re.compile(r"[\[(]([^\[\]()]*)[\])]")
TRUTH_VALUES = {"false": 0.0, "true": 1.0}

Rationale = tuple[tuple[float, ...] | None, str | None]
"""A share for each word, or why there is none."""


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.strip().casefold() in MISSING)


def read_numbers(cell: Any) -> list[Any] | None:
    """A list of numbers, or a list of such lists. None if the cell holds something else.

    >>> read_numbers("0 1 1"), read_numbers("[[0, 4], [9, 12]]"), read_numbers("you fool")
    ([0.0, 1.0, 1.0], [[0.0, 4.0], [9.0, 12.0]], None)
    """
    try:
        items = cell if isinstance(cell, list) else _items(plain(cell))
        if all(isinstance(item, dict) for item in items):  # as annotation tools export spans
            items = [[item["start"], item["end"]] for item in items]
        if all(isinstance(item, list) for item in items):
            return [list(map(_number, item)) for item in items]
        return list(map(_number, items))
    except ValueError, TypeError, KeyError, SyntaxError:
        return None


def _items(typed: str) -> list[Any]:
    if typed.startswith("[{"):
        return ast.literal_eval(typed)
    nested = typed.count("[") + typed.count("(") > 1
    if not nested:
        return ITEM.findall(typed)
    if ITEM.search(INNER_LIST.sub("", typed)):
        raise ValueError("numbers stand beside lists")
    return [ITEM.findall(inner) for inner in INNER_LIST.findall(typed)]


def _number(item: Any) -> float:
    if isinstance(item, str):
        item = TRUTH_VALUES.get(item.lower(), item)
    number = float(item)
    if not 0 <= number < math.inf:
        raise ValueError("not a share or a position")
    return number


class RationaleSurvey:
    """Settles a column's form from all its rows, since one row could often be either."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.counts: Counter[str] = Counter()
        """The number of rows that show each sign."""
        self.first_row: dict[str, int] = {}

    def add(self, row: int, cell: Any, string: str) -> None:
        if is_blank(cell):
            return
        for sign in _signs(cell, string):
            self.counts[sign] += 1
            self.first_row.setdefault(sign, row)

    def form(self, given: str) -> str:
        counts = self.counts
        if given == "quotes":
            return given
        if given == "auto" and counts["quoted"] and 2 * counts["quoted"] >= counts["numbers"] + counts["no numbers"]:
            return "quotes"
        if counts["no numbers"]:
            raise self._error(
                "no numbers", "is not a list of numbers, nor words of its text. Write it as [0, 1, 1] or [[4, 9]]"
            )
        if given != "auto":
            return given
        if not counts["above one"]:
            return "words"
        if 2 * counts["repeats"] > counts["numbers"]:
            raise self._error("repeats", "is a mask with numbers above 1. Give shares from 0 to 1")
        like_indices = counts["within words"] > counts["whole words"] and 2 * counts["within words"] > counts["numbers"]
        if not like_indices:
            return "offsets"
        if counts["zero"] and not counts["nested"]:
            return "indices"
        raise self._error(
            "within words",
            "seems to count words, not characters. Set data.rationale_form (--rationale-form) to indices if the "
            "first word is 0, to indices_from_1 if it is 1, to offsets for characters",
        )

    def offsets_count_returns(self) -> bool:
        """Whether offsets count both characters of a \\r\\n. They do not in a file that was converted later."""
        return self.counts["whole words as written"] >= self.counts["whole words with line feeds"]

    def _error(self, sign: str, cause_and_cure: str) -> UserError:
        return UserError(
            f"Row {self.first_row[sign]} of {self.source}: The rationale {cause_and_cure}, "
            f"or ignore the column with {how_to_ignore('rationale')}."
        )


def _signs(cell: Any, string: str) -> list[str]:
    """What one cell shows about its column's form."""
    numbers = read_numbers(cell)
    if numbers is None:
        return ["no numbers", "quoted"] if find_quotes(cell, string) else ["no numbers"]
    values = _flat(numbers)
    if not values:
        return []
    nested = isinstance(numbers[0], list)
    n_pieces = len(string.split())
    as_written = _marks_whole_words(numbers, string)
    with_feeds = _marks_whole_words(numbers, with_line_feeds(string)) if "\r" in string else as_written
    shown = {
        "numbers": True,
        "nested": nested,
        "zero": 0 in values,
        "above one": max(values) > 1,
        "repeats": not nested and len(set(values)) < len(values) and len(values) >= n_pieces,
        "within words": max(values) <= n_pieces,
        "whole words": as_written or with_feeds,
        "whole words as written": as_written,
        "whole words with line feeds": with_feeds,
    }
    return [sign for sign, is_shown in shown.items() if is_shown]


def _flat(numbers: list[Any]) -> list[float]:
    if numbers and isinstance(numbers[0], list):
        return [number for inner in numbers for number in inner]
    return numbers


def _character_spans(numbers: list[Any], string: str) -> list[list[int]]:
    """Offsets as [start, end] pairs, whether they came as pairs, as one bare pair, or a character at a time."""
    if isinstance(numbers[0], list):
        return [list(map(int, pair)) for pair in numbers]
    offsets = sorted(set(map(int, numbers)))
    if len(offsets) == 2 and offsets[1] > offsets[0] + 1 and _covers_whole_words(offsets, string):
        return [offsets]
    spans: list[list[int]] = []
    for offset in offsets:
        if spans and spans[-1][1] == offset:
            spans[-1][1] += 1
        else:
            spans.append([offset, offset + 1])
    return spans


def _marks_whole_words(numbers: list[Any], string: str) -> bool:
    return all(_covers_whole_words(span, string) for span in _character_spans(numbers, string))


def _covers_whole_words(span: list[int], string: str) -> bool:
    if len(span) != 2 or not span[0] < span[1] <= len(string):
        return False
    start, end = span
    cuts_first_word = start > 0 and string[start - 1 : start + 1].isalnum()
    cuts_last_word = end < len(string) and string[end - 1 : end + 1].isalnum()
    return not (cuts_first_word or cuts_last_word or string[start].isspace() or string[end - 1].isspace())


def to_rationale(cell: Any, form: str, text: Text) -> Rationale:
    if is_blank(cell):
        return None, None
    numbers = read_numbers(cell)
    if numbers == []:
        return None, "empty"
    if form == "quotes" or numbers is None:
        spans = find_quotes(cell, text.string)
        return _from_spans(spans, text) if spans else (None, "not in the text")
    if form == "offsets":
        return _from_spans(_character_spans(numbers, text.string), text)
    by_annotator = numbers if isinstance(numbers[0], list) else [numbers]
    if form == "words":
        return _from_masks(by_annotator, text)
    return _from_indices(by_annotator, 1 if form == "indices_from_1" else 0, text)


def _pieces(text: Text) -> list[Span]:
    return [match.span() for match in PIECE.finditer(text.string)]


def _from_masks(masks: list[list[float]], text: Text) -> Rationale:
    """A mask runs over the pieces between spaces, or over the text's words."""
    pieces = _pieces(text)
    by_word = []
    for mask in masks:
        by_word.append(_by_word(pieces, mask, text) if len(mask) == len(pieces) else mask)
    return mean_rationale(by_word, len(text))


def _from_indices(by_annotator: list[list[float]], first: int, text: Text) -> Rationale:
    places = range(first, first + len(_pieces(text)))
    if not set(_flat(by_annotator)) <= set(places):
        return None, "wrong length"
    masks = []
    for indices in by_annotator:
        masks.append([float(place in indices) for place in places])
    return _from_masks(masks, text)


def _from_spans(spans: Sequence[Sequence[int]], text: Text) -> Rationale:
    if any(len(span) != 2 or span[1] > len(text.string) for span in spans):
        return None, "wrong length"
    return mean_rationale([_by_word(spans, [1.0] * len(spans), text)], len(text))


def _by_word(spans: Sequence[Sequence[int]], marks: Sequence[float], text: Text) -> list[float]:
    """A word takes the highest mark on any of its characters."""
    characters = np.zeros(len(text.string))
    for (start, end), mark in zip(spans, marks, strict=True):
        characters[start:end] = mark
    return [float(characters[start:end].max(initial=0)) for start, end in text.spans]
