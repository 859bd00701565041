"""The text as typed, with its words shaded and its highlights underlined, as a figure. Sizes are in inches."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from idg_lightning.draw.canvas import MARGIN, WORD_FONT, Canvas, drawable_word, inches_of, strongest_passage
from idg_lightning.draw.colours import INK, fill_and_ink
from idg_lightning.draw.flow import directions, left_to_right, lines_of, runs_leftward, width_of, with_numbers_rightward
from idg_lightning.draw.style import GREY
from idg_lightning.draw.view import View, Word

WIDTH = 6.5
NARROWEST = 3.0
LINE = 0.27
BOX_HEIGHT = 0.2
UNDERLINE = 0.025
PADDING = 0.015
"""On each side of a word."""
SPACE = 0.035
MOST_WORDS = 400
"""About a page. Of a longer text, a passage of this many is drawn."""
LEFTWARD_MARK = "\u200f"
"""Before a bracket, it makes the bracket face the other way."""


class Placed(NamedTuple):
    word: Word
    text: str
    line: int
    left: float
    width: float


def draw_text(view: View, axes: Axes | None) -> Canvas:
    (start, end), passage = strongest_passage(view, len(view.words), MOST_WORDS)
    width = WIDTH if axes is None else max(inches_of(axes)[0] - 2 * MARGIN, NARROWEST)
    placed: list[Placed] = []
    for paragraph in _paragraphs(view.words[start:end]):
        placed += _place(paragraph, width, first_line=placed[-1].line + 1 if placed else 0)
    key = [view.word_key, *["Underlined: highlights"] * bool(view.highlights), view.source]
    notes = [" · ".join(key), *passage, *view.notes]
    canvas = Canvas(view, (width, (placed[-1].line + 1) * LINE), view.word_scale, notes, axes)

    boxes = []
    for word, text, line, left, word_width in placed:
        top = line * LINE
        fill, ink = fill_and_ink(word.shade) if word.is_seen else ("none", GREY)
        edge = INK if word.is_unknown else "none"
        boxes.append(Rectangle((left, top), word_width, BOX_HEIGHT, fc=fill, ec=edge, linestyle="--", linewidth=0.6))
        if word.highlight is not None:
            boxes.append(Rectangle((left, top + BOX_HEIGHT), word_width, UNDERLINE, facecolor=INK, linewidth=0))
        canvas.write(left + word_width / 2, top + BOX_HEIGHT * 3 / 4, text, WORD_FONT, ink, va="baseline")
    canvas.paint(boxes)
    return canvas


def _paragraphs(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    starts = [0, *(index for index in range(1, len(words)) if "\n" in words[index].before)]
    for start, end in pairwise([*starts, len(words)]):
        yield words[start:end]


def _place(words: Sequence[Word], room: float, first_line: int) -> Iterator[Placed]:
    typed = [word.text for word in words]
    base = bool(runs_leftward("".join(typed)))
    leftward = directions(typed, base)
    is_spaced = [bool(word.before) for word in words]
    texts = [drawable_word(text) for text in typed]
    widths = [width_of(text, WORD_FONT) + 2 * PADDING for text in texts]
    for number, line in enumerate(lines_of([width + SPACE for width in widths], room), first_line):
        order = with_numbers_rightward(left_to_right(line, leftward, base), typed, is_spaced)
        # Two neighbours on the page touch only if they do in the text.
        spaces = [SPACE * (abs(a - b) > 1 or is_spaced[max(a, b)]) for a, b in pairwise(order)]
        left = room - sum(widths[index] for index in line) - sum(spaces) if base else 0.0
        for index, space in zip(order, [*spaces, 0], strict=True):
            is_sign = leftward[index] and runs_leftward(typed[index]) is None
            yield Placed(words[index], LEFTWARD_MARK * is_sign + texts[index], number, left, widths[index])
            left += widths[index] + space
