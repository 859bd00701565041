"""The frame of a figure of one text: the summary above, and below, a colour bar and notes. Sizes are in inches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PatchCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patches import Rectangle

from idg_lightning.draw.colours import INK, fill_and_ink, shade_of
from idg_lightning.draw.flow import POINTS_PER_INCH, wrapped
from idg_lightning.draw.fonts import drawable
from idg_lightning.draw.style import NotebookFigure
from idg_lightning.draw.view import View
from idg_lightning.text.words import Span

# In points.
TITLE_FONT = 10.5
WORD_FONT = 10
KEY_FONT = 8

NOTE_INK = "#555555"
LINE_SPACING = 1.45
MARGIN = 0.15
NARROWEST = 5.0
BAR_WIDTH = 2.6
BAR_HEIGHT = 0.09
BAR_ROOM = 0.62
"""With its ticks and its label."""
BAR_STEPS = 201
LONGEST_WORD = 30
"""In characters."""


class Canvas:
    """Measured from the top left corner of the picture. In given axes, all is scaled to fit them."""

    def __init__(
        self, view: View, size: tuple[float, float], full_push: float, notes: Sequence[str], axes: Axes | None
    ) -> None:
        width, height = size
        width = max(width, NARROWEST if axes is None else inches_of(axes)[0] - 2 * MARGIN)
        title = wrapped(drawable(view.summary), TITLE_FONT, width)
        note_lines = [line for note in notes for line in wrapped(drawable(note), KEY_FONT, width)]
        top = -len(title) * _line_height(TITLE_FONT) - MARGIN
        notes_top = height + BAR_ROOM
        bottom = notes_top + len(note_lines) * _line_height(KEY_FONT)
        needed = np.array([width, bottom - top]) + 2 * MARGIN

        self.axes = axes or NotebookFigure(tuple(needed)).add_axes((0, 0, 1, 1))
        room = inches_of(self.axes)
        self.scale = min(1.0, *(room / needed))
        across, down = room / self.scale - MARGIN
        self.axes.set(xlim=(-MARGIN, across), ylim=(top + down, top - MARGIN))
        self.axes.set_axis_off()

        self._write_lines(title, top, TITLE_FONT, INK)
        self._draw_bar(view, full_push, height + MARGIN)
        self._write_lines(note_lines, notes_top, KEY_FONT, NOTE_INK)

    def write(self, x: float, y: float, text: str, size: float, ink: str = INK, **options: Any) -> None:
        options = {"ha": "center", "va": "center" if "\n" in text else "center_baseline", **options}
        self.axes.text(x, y, text, fontsize=size * self.scale, color=ink, **options)

    def paint(self, boxes: Sequence[Rectangle]) -> None:
        self.axes.add_collection(PatchCollection(boxes, match_original=True), autolim=False)

    def _write_lines(self, lines: Sequence[str], top: float, size: float, ink: str) -> None:
        for number, line in enumerate(lines):
            self.write(0, top + (number + 0.5) * _line_height(size), line, size, ink, ha="left")

    def _draw_bar(self, view: View, full_push: float, top: float) -> None:
        fills = [fill_and_ink(shade_of(share))[0] for share in np.linspace(-1, 1, BAR_STEPS)]
        scale = ScalarMappable(Normalize(-full_push, full_push), ListedColormap(fills))
        place = self.axes.inset_axes((MARGIN, top, BAR_WIDTH, BAR_HEIGHT), transform=self.axes.transData)
        bar = self.axes.figure.colorbar(scale, cax=place, orientation="horizontal")
        bar.set_ticks([-full_push, 0, full_push], labels=[f"\N{MINUS SIGN}{full_push:.2g}", "0", f"+{full_push:.2g}"])
        bar.outline.set_visible(False)  # type: ignore[operator]
        size = KEY_FONT * self.scale
        place.tick_params(labelsize=size, length=2 * self.scale, pad=self.scale)
        place.set_xlabel(drawable(f"{view.quantity} for {view.label}"), fontsize=size, labelpad=self.scale)


def inches_of(axes: Axes) -> np.ndarray:
    return np.array(axes.bbox.size) / axes.figure.dpi


def drawable_word(word: str) -> str:
    return drawable(word if len(word) <= LONGEST_WORD else f"{word[: LONGEST_WORD - 1]}…")


def strongest_passage(view: View, n_words: int, most_words: int) -> tuple[Span, list[str]]:
    """Of the first `n_words`, those whose pushes are largest together; and a note if they are not all."""
    if n_words <= most_words:
        return (0, n_words), []
    start = int(np.convolve(np.abs(view.word_pushes[:n_words]), np.ones(most_words), "valid").argmax())
    end = start + most_words
    return (start, end), [f"Words {start + 1:,} to {end:,} of {n_words:,}: the passage with the largest pushes"]


def _line_height(size: float) -> float:
    return LINE_SPACING * size / POINTS_PER_INCH
