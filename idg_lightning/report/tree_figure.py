"""The depth-balanced, signed tree."""

from typing import Any

import numpy as np
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from idg_lightning.explanation import Explanation
from idg_lightning.report.cells import Cell, cells, colours, headline, largest_score, signed, unseen_note
from idg_lightning.report.style import GREY, drawable, style

# Sizes are in inches.
MARGIN, HEADER, GAP = 0.15, 0.62, 0.018
WIDEST = 9.0
"""A text that needs more than this across is drawn with one word a line."""
LARGEST = 200.0


def draw_tree(explanation: Explanation) -> Figure:
    with style():
        seen = explanation.words[: explanation.n_seen]
        words = [drawable(word if len(word) <= 30 else f"{word[:29]}…") for word in seen]
        widths = np.array([_width(word, 10) for word in words])
        columns = np.maximum(widths + 0.16, 0.58)
        if columns.sum() <= WIDEST:
            return _across(explanation, words, np.r_[0, columns.cumsum()])
        return _down(explanation, words, widths.max() + 0.1)


def _across(explanation: Explanation, words: list[str], edges: np.ndarray) -> Figure:
    """The root on top and the words along the bottom."""
    level, depth, scale = 0.44, explanation.tree.heights[0], largest_score(explanation)
    figure, axes = _canvas(explanation, edges[-1], depth * level + 0.28)
    boxes = []
    for cell in cells(explanation):
        left, right = edges[cell.phrase.start], edges[cell.phrase.end]
        boxes.append(_box(cell, left, (depth - cell.top) * level, right - left, (cell.top - cell.bottom) * level))
        lines = _numbers(cell, scale, "   ")
        text = drawable(cell.phrase.text)
        if cell.bottom and _width(text, 8.5) < right - left - 0.1:
            lines = f"{text}\n{lines}"
        _write(axes, (left + right) / 2, (depth - cell.bottom - 0.5) * level, lines, 8.5, cell.ink)
    for word, left, right in zip(words, edges, edges[1:], strict=False):
        _write(axes, (left + right) / 2, depth * level + 0.15, word, 10)
    axes.add_collection(PatchCollection(boxes, match_original=True))
    return figure


def _down(explanation: Explanation, words: list[str], gutter: float) -> Figure:
    """The words down the left and the root at the right."""
    line, level, depth, scale = 0.2, 0.48, explanation.tree.heights[0], largest_score(explanation)
    figure, axes = _canvas(explanation, gutter + depth * level, len(words) * line)
    boxes = []
    for cell in cells(explanation):
        left, top, bottom = gutter + cell.bottom * level, cell.phrase.start * line, cell.phrase.end * line
        boxes.append(_box(cell, left, top, (cell.top - cell.bottom) * level, bottom - top))
        _write(axes, left + level / 2, (top + bottom) / 2, _numbers(cell, scale, "\n"), 7.5, cell.ink)
    for index, word in enumerate(words):
        _write(axes, gutter - 0.06, (index + 0.5) * line, word, 10, align="right")
    axes.add_collection(PatchCollection(boxes, match_original=True))
    return figure


def _canvas(explanation: Explanation, width: float, height: float) -> tuple[Figure, Any]:
    """Axes measured in inches from the tree's top left corner, under a title and a key."""
    title, note = drawable(headline(explanation)), drawable(unseen_note(explanation))
    label = drawable(explanation.label)
    key = [(1.0, f"for {label}"), (-1.0, "against")]
    if explanation.phrases[0].interaction is not None:
        key.append((0.0, "Δ beyond its parts"))
    starts = np.cumsum([0, *(_width(text, 8) + 0.36 for _, text in key)])
    width = max(width, _width(title, 11), _width(note, 8), starts[-1])
    size = np.array([width + 2 * MARGIN, HEADER + height + MARGIN + 0.25 * bool(note)])
    figure = Figure(tuple(size * min(1, LARGEST / size.max())))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-MARGIN, width + MARGIN), ylim=(size[1] - HEADER, -HEADER))
    axes.set_axis_off()
    _write(axes, 0, -0.42, title, 11, align="left")
    for (share, text), left in zip(key, starts, strict=False):
        if share:
            axes.add_patch(Rectangle((left, -0.23), 0.12, 0.12, color=colours(share)[0], linewidth=0))
        _write(axes, left + 0.17 * bool(share), -0.17, text, 8, align="left")
    _write(axes, 0, height + 0.16, note, 8, GREY, "left")
    return figure, axes


def _box(cell: Cell, left: float, top: float, width: float, height: float) -> Rectangle:
    return Rectangle((left + GAP / 2, top + GAP / 2), width - GAP, height - GAP, facecolor=cell.fill, linewidth=0)


def _numbers(cell: Cell, scale: float, separator: str) -> str:
    score, interaction = signed(cell.phrase.score, scale), cell.phrase.interaction
    both = f"{score}{separator}Δ{signed(interaction, scale)}" if cell.bottom and interaction is not None else score
    return both.replace("-", "−")


def _write(axes: Any, x: float, y: float, text: str, size: float, ink: str = "#1a1a1a", align: str = "center") -> None:
    axes.text(x, y, text, fontsize=size, color=ink, ha=align, va="center_baseline" if "\n" not in text else "center")


def _width(text: str, size: float) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), ismath=False)[0] / 72
