"""The depth-balanced, signed tree as a figure. Sizes are in inches, and fonts in points."""

from typing import Any

import numpy as np
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from idg_lightning.draw.style import GREY, drawable, style
from idg_lightning.draw.view import Cell, View, colours
from idg_lightning.text.words import Span

POINTS_PER_INCH = 72
TITLE_FONT = 11
WORD_FONT = 10
KEY_FONT = 8
INK = "#1a1a1a"

MARGIN = 0.15
HEADER = 0.62
GAP = 0.018
"""Between two cells."""
PADDING = 0.08
"""On each side of a text."""
SWATCH = 0.12
NOTE_HEIGHT = 0.25
LONGEST_WORD = 30
"""In characters."""
WIDEST = 9.0
"""A text that needs more than this across is drawn with one word a line."""
MOST_WORDS = 150
"""Of a longer text, a passage of this many is drawn. No page or screen could show more in readable type."""

ACROSS_LEVEL = 0.44
ACROSS_COLUMN = 0.58
ACROSS_WORD_ROW = 0.28
ACROSS_FONT = 8.5
DOWN_LINE = 0.2
DOWN_LEVEL = 0.48
DOWN_LEVEL_WITH_VALUE = 0.75
DOWN_FONT = 7.5


def draw_tree(view: View) -> Figure:
    with style():
        start, end = _strongest_passage(view)
        words = [drawable(_shortened(word)) for word in view.seen_words[start:end]]
        widths = np.array([_width(word, WORD_FONT) for word in words]) + 2 * PADDING
        columns = np.maximum(widths, ACROSS_COLUMN)
        if columns.sum() <= WIDEST:
            return _across(view, words, edges=np.concatenate([[0], columns.cumsum()]))
        return _down(view, words, start, gutter=widths.max())


def _strongest_passage(view: View) -> Span:
    """The words whose pushes are largest together; all, in a text of up to `MOST_WORDS`."""
    sizes = np.abs([view.pushes[leaf] for leaf in view.tree.leaves])
    length = min(len(sizes), MOST_WORDS)
    start = int(np.convolve(sizes, np.ones(length), "valid").argmax())
    return start, start + length


def _across(view: View, words: list[str], edges: np.ndarray) -> Figure:
    """The root on top and the words along the bottom."""
    depth = view.tree.heights[0]
    figure, axes = _canvas(view, edges[-1], depth * ACROSS_LEVEL + ACROSS_WORD_ROW)
    boxes = []
    for cell in view.cells:
        left = edges[cell.start]
        width = edges[cell.end] - left
        boxes.append(
            _box(cell, left, (depth - cell.top) * ACROSS_LEVEL, width, (cell.top - cell.bottom) * ACROSS_LEVEL)
        )
        lines = _numbers(cell, "   " if cell.bottom else "\n")
        text = drawable(cell.text)
        if cell.bottom and _width(text, ACROSS_FONT) < width - PADDING:
            lines = f"{text}\n{lines}"
        _write(axes, left + width / 2, (depth - cell.bottom - 0.5) * ACROSS_LEVEL, lines, ACROSS_FONT, cell.ink)
    for word, left, right in zip(words, edges, edges[1:], strict=False):
        _write(axes, (left + right) / 2, depth * ACROSS_LEVEL + ACROSS_WORD_ROW / 2, word, WORD_FONT)
    axes.add_collection(PatchCollection(boxes, match_original=True))
    return figure


def _down(view: View, words: list[str], start: int, gutter: float) -> Figure:
    """The words down the left and the root at the right. A word's line has room for its value only beside its push."""
    end = start + len(words)
    cells = [cell for cell in view.cells if start <= cell.start and cell.end <= end]
    depth = max(cell.bottom for cell in cells) + 1
    passage = ""
    if len(words) < view.tree.n_words:
        passage = f"Words {start + 1:,} to {end:,} of {view.tree.n_words:,}: the passage with the largest pushes"
    word_level = DOWN_LEVEL if view.values is None else DOWN_LEVEL_WITH_VALUE
    edges = gutter + np.concatenate([[0], word_level + DOWN_LEVEL * np.arange(depth)])
    figure, axes = _canvas(view, edges[-1], len(words) * DOWN_LINE, passage)
    boxes = []
    for cell in cells:
        left = edges[cell.bottom]
        top = (cell.start - start) * DOWN_LINE
        height = (cell.end - cell.start) * DOWN_LINE
        boxes.append(_box(cell, left, top, edges[min(cell.top, depth)] - left, height))
        lines = _numbers(cell, "\n" if cell.bottom else "  ")
        _write(axes, (left + edges[cell.bottom + 1]) / 2, top + height / 2, lines, DOWN_FONT, cell.ink)
    for index, word in enumerate(words):
        _write(axes, gutter - PADDING, (index + 0.5) * DOWN_LINE, word, WORD_FONT, align="right")
    axes.add_collection(PatchCollection(boxes, match_original=True))
    return figure


def _canvas(view: View, width: float, height: float, passage: str = "") -> tuple[Figure, Any]:
    """Axes measured in inches from the tree's top left corner, under a title and a key."""
    title = drawable(" · ".join(filter(None, (view.headline, passage))))
    note = drawable(view.note)
    key = {f"for {drawable(view.label)}": 1.0, "against": -1.0, view.key: 0.0}  # each with its swatch's share
    key_starts = np.cumsum([0, *(_width(text, KEY_FONT) + 3 * SWATCH for text in key)])
    width = max(width, _width(title, TITLE_FONT), _width(note, KEY_FONT), key_starts[-1])
    size = np.array([width + 2 * MARGIN, HEADER + height + MARGIN + (NOTE_HEIGHT if note else 0)])

    figure = Figure(tuple(size))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-MARGIN, width + MARGIN), ylim=(size[1] - HEADER, -HEADER))
    axes.set_axis_off()
    _write(axes, 0, -HEADER * 2 / 3, title, TITLE_FONT, align="left")
    key_line = -HEADER / 4
    for (text, share), left in zip(key.items(), key_starts, strict=False):
        if share:
            corner = left, key_line - SWATCH / 2
            axes.add_patch(Rectangle(corner, SWATCH, SWATCH, color=colours(share)[0], linewidth=0))
        _write(axes, left + (1.5 * SWATCH if share else 0), key_line, text, KEY_FONT, align="left")
    _write(axes, 0, height + NOTE_HEIGHT * 2 / 3, note, KEY_FONT, GREY, "left")
    return figure, axes


def _shortened(word: str) -> str:
    return word if len(word) <= LONGEST_WORD else f"{word[: LONGEST_WORD - 1]}…"


def _box(cell: Cell, left: float, top: float, width: float, height: float) -> Rectangle:
    return Rectangle((left + GAP / 2, top + GAP / 2), width - GAP, height - GAP, facecolor=cell.fill, linewidth=0)


def _numbers(cell: Cell, separator: str) -> str:
    return separator.join(filter(None, (cell.number, cell.remark))).replace("-", "\N{MINUS SIGN}")


def _write(axes: Any, x: float, y: float, text: str, size: float, ink: str = INK, align: str = "center") -> None:
    axes.text(x, y, text, fontsize=size, color=ink, ha=align, va="center" if "\n" in text else "center_baseline")


def _width(text: str, size: float) -> float:
    points, _, _ = text_to_path.get_text_width_height_descent(text, FontProperties(size=size), ismath=False)
    return points / POINTS_PER_INCH
