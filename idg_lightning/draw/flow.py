"""Words set in lines, for figures. matplotlib orders the letters of a word; the order of the words is left to us."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from unicodedata import bidirectional

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

POINTS_PER_INCH = 72
LEFTWARD_CLASSES = {"L": False, "R": True, "AL": True}
"""Unicode's classes of the letters that have a direction of their own."""
NUMBER = re.compile(r"\d+(?:[/:.,-]\d+)*%?")


def width_of(text: str, size: float) -> float:
    """In inches, for a size in points."""
    return _width_of(text, FontProperties(size=size))


@lru_cache(4096)
def _width_of(text: str, font: FontProperties) -> float:
    points, _, _ = text_to_path.get_text_width_height_descent(text, font, ismath=False)
    return points / POINTS_PER_INCH


def lines_of(widths: Sequence[float], room: float) -> list[range]:
    """
    >>> lines_of([2, 2, 5, 1], room=4)
    [range(0, 2), range(2, 3), range(3, 4)]
    """
    lines = []
    start = 0
    used = 0.0
    for index, width in enumerate(widths):
        if index > start and used + width > room:
            lines.append(range(start, index))
            start = index
            used = 0.0
        used += width
    return [*lines, range(start, len(widths))]


def wrapped(text: str, size: float, room: float) -> list[str]:
    words = text.split()
    space = width_of("a a", size) - width_of("aa", size)
    lines = lines_of([width_of(word, size) + space for word in words], room)
    return [" ".join(words[line.start : line.stop]) for line in lines if line]


def runs_leftward(text: str) -> bool | None:
    """By its first letter. None for a text of digits and signs alone."""
    for character in text:
        if (kind := bidirectional(character)) in LEFTWARD_CLASSES:
            return LEFTWARD_CLASSES[kind]
    return None


def directions(words: Sequence[str], base: bool) -> list[bool]:
    """Whether each word runs leftward. A number goes with the last letters before it.

    Signs between two words of one direction take it, and otherwise the base's.

    >>> directions(["a", "א", ",", "ב", "."], base=False)
    [False, True, True, True, False]
    """
    own: list[bool | None] = []
    of_last_letters = base
    for word in words:
        leftward = runs_leftward(word)
        of_last_letters = of_last_letters if leftward is None else leftward
        own.append(of_last_letters if _is_number(word) else leftward)
    runs = [(leftward, len(list(run))) for leftward, run in groupby(own)]
    around = [base, *(leftward for leftward, _ in runs), base]
    found: list[bool] = []
    for (leftward, length), before, after in zip(runs, around, around[2:], strict=False):
        if leftward is None:
            leftward = bool(before) if before == after else base
        found += [leftward] * length
    return found


def left_to_right(line: range, leftward: Sequence[bool], base: bool) -> list[int]:
    """The places of a line's words, in the order in which they stand on the page.

    >>> left_to_right(range(4), [True, False, False, True], base=True)
    [3, 1, 2, 0]
    """
    order: list[int] = []
    for run_is_leftward, run in groupby(line, leftward.__getitem__):
        places = list(run)
        order += places if run_is_leftward == base else places[::-1]
    return order[::-1] if base else order


def with_numbers_rightward(order: list[int], words: Sequence[str], is_spaced: Sequence[bool]) -> list[int]:
    """A date or a percentage is several words, and runs rightward in any script.

    >>> with_numbers_rightward([3, 2, 1, 0], ["א", "50", "%", "ב"], [False, True, False, True])
    [3, 1, 2, 0]
    """
    string = ""
    word_at = {}
    for index in sorted(order):
        string += " " * is_spaced[index]
        word_at[len(string)] = index
        string += words[index]
    order = list(order)
    for number in NUMBER.finditer(string):
        parts = [word_at[start] for start in range(*number.span()) if start in word_at]
        for place, index in zip(sorted(map(order.index, parts)), parts, strict=True):
            order[place] = index
    return order


def _is_number(word: str) -> bool:
    return runs_leftward(word) is None and any(map(str.isdigit, word))
