"""The depth-balanced, signed tree as a figure. Sizes are in inches, and fonts in points."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from idg_lightning.draw.canvas import WORD_FONT, Canvas, drawable_word, strongest_passage
from idg_lightning.draw.colours import fill_and_ink
from idg_lightning.draw.flow import NUMBER, directions, runs_leftward, width_of
from idg_lightning.draw.fonts import drawable
from idg_lightning.draw.view import Cell, View

GAP = 0.018
"""Between two cells."""
PADDING = 0.08
"""On each side of a text."""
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


def draw_tree(view: View, axes: Axes | None) -> Canvas:
    return _across(view, axes) if fits_across(view) else _down(view, axes)


def fits_across(view: View) -> bool:
    """A phrase's words must stand side by side, which in a text of two directions they need not."""
    if view.tree.n_words * ACROSS_COLUMN > WIDEST:
        return False
    words = view.text.words[: view.tree.n_words]
    base = bool(runs_leftward("".join(words)))
    has_one_direction = set(directions(words, base)) == {base} and not (base and NUMBER.search("".join(words)))
    return has_one_direction and _columns(view).sum() <= WIDEST


def _columns(view: View) -> np.ndarray:
    widths = [width_of(drawable_word(word), WORD_FONT) for word in view.text.words[: view.tree.n_words]]
    return np.maximum(np.add(widths, 2 * PADDING), ACROSS_COLUMN)


def _across(view: View, axes: Axes | None) -> Canvas:
    """The root on top and the words along the bottom."""
    words = view.text.words[: view.tree.n_words]
    edges = np.concatenate([[0], _columns(view).cumsum()])
    depth = view.tree.heights[0]
    canvas = _canvas(view, edges[-1], depth * ACROSS_LEVEL + ACROSS_WORD_ROW, [], axes)
    if runs_leftward("".join(words)):
        edges = edges[-1] - edges
    boxes = []
    for cell in view.cells:
        left, right = sorted(edges[[cell.start, cell.end]])
        top = (depth - cell.top) * ACROSS_LEVEL
        boxes.append(_box(cell, left, top, right - left, (cell.top - cell.bottom) * ACROSS_LEVEL))
        lines = _numbers(cell, "   " if cell.bottom else "\n")
        text = drawable(cell.text)
        if cell.bottom and width_of(text, ACROSS_FONT) < right - left - PADDING:
            lines = f"{text}\n{lines}"
        middle = (depth - cell.bottom - 0.5) * ACROSS_LEVEL
        canvas.write((left + right) / 2, middle, lines, ACROSS_FONT, fill_and_ink(cell.shade)[1])
    for word, left, right in zip(words, edges, edges[1:], strict=False):
        canvas.write((left + right) / 2, depth * ACROSS_LEVEL + ACROSS_WORD_ROW / 2, drawable_word(word), WORD_FONT)
    canvas.paint(boxes)
    return canvas


def _down(view: View, axes: Axes | None) -> Canvas:
    """The words down the left and the root at the right. A word's line has room for its value only beside its push."""
    (start, end), passage = strongest_passage(view, view.tree.n_words, MOST_WORDS)
    words = [drawable_word(word) for word in view.text.words[start:end]]
    gutter = max(width_of(word, WORD_FONT) for word in words) + 2 * PADDING
    cells = [cell for cell in view.cells if start <= cell.start and cell.end <= end]
    depth = max(cell.bottom for cell in cells) + 1
    word_level = DOWN_LEVEL if view.values is None else DOWN_LEVEL_WITH_VALUE
    edges = gutter + np.concatenate([[0], word_level + DOWN_LEVEL * np.arange(depth)])
    canvas = _canvas(view, edges[-1], len(words) * DOWN_LINE, passage, axes)
    boxes = []
    for cell in cells:
        left = edges[cell.bottom]
        top = (cell.start - start) * DOWN_LINE
        height = (cell.end - cell.start) * DOWN_LINE
        boxes.append(_box(cell, left, top, edges[min(cell.top, depth)] - left, height))
        lines = _numbers(cell, "\n" if cell.bottom else "  ")
        middle = (left + edges[cell.bottom + 1]) / 2
        canvas.write(middle, top + height / 2, lines, DOWN_FONT, fill_and_ink(cell.shade)[1])
    for index, word in enumerate(words):
        canvas.write(gutter - PADDING, (index + 0.5) * DOWN_LINE, word, WORD_FONT, ha="right")
    canvas.paint(boxes)
    return canvas


def _canvas(view: View, width: float, height: float, passage: list[str], axes: Axes | None) -> Canvas:
    notes = [f"{view.tree_key} · {view.source}", *passage, *view.notes]
    return Canvas(view, (width, height), view.tree_scale, notes, axes)


def _box(cell: Cell, left: float, top: float, width: float, height: float) -> Rectangle:
    fill, _ = fill_and_ink(cell.shade)
    return Rectangle((left + GAP / 2, top + GAP / 2), width - GAP, height - GAP, facecolor=fill, linewidth=0)


def _numbers(cell: Cell, separator: str) -> str:
    return separator.join(filter(None, (cell.number, cell.remark))).replace("-", "\N{MINUS SIGN}")
