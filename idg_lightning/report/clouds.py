"""Rankings as word clouds: the best terms first, each with an area that follows its score."""

import math
from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from idg_lightning.draw.canvas import drawable_word
from idg_lightning.draw.flow import POINTS_PER_INCH, lines_of, width_of
from idg_lightning.draw.fonts import drawable
from idg_lightning.draw.style import panels
from idg_lightning.report.rankings import Rank

WORDS = 60
MAX_COLUMNS = 3
# In inches.
PANEL_WIDTH = 3.8
PANEL_HEIGHT = 2.7
CLOUD_WIDTH = 3.5
CLOUD_HEIGHT = 2.3
SPACE = 0.13
# In points.
LARGEST_FONT = 17
SMALLEST_FONT = 8
LINE_SPACING = 1.3


def clouds(rankings: Mapping[str, tuple[list[Rank], str]]) -> Figure:
    """One cloud for each title, from its ranking and in its colour."""
    rows = math.ceil(len(rankings) / MAX_COLUMNS)
    figure, grid = panels(math.ceil(len(rankings) / rows), rows, PANEL_WIDTH, PANEL_HEIGHT)
    for axes in grid:
        axes.set_axis_off()
    for axes, (title, (ranks, colour)) in zip(grid, rankings.items(), strict=False):
        axes.set(title=drawable(title), xlim=(0, CLOUD_WIDTH), ylim=(CLOUD_HEIGHT, 0))
        if positive := [rank for rank in ranks[:WORDS] if rank.mean_score > 0]:
            _draw_cloud(axes, positive, colour)
    return figure


def _draw_cloud(axes: Axes, ranks: list[Rank], colour: str) -> None:
    texts = [drawable_word(rank.text.replace(" ", "_")) for rank in ranks]
    sizes = [max(LARGEST_FONT * math.sqrt(rank.mean_score / ranks[0].mean_score), SMALLEST_FONT) for rank in ranks]
    widths = [width_of(text, size) + SPACE for text, size in zip(texts, sizes, strict=True)]
    baseline = 0.0
    for line in lines_of(widths, CLOUD_WIDTH):
        baseline += LINE_SPACING * sizes[line.start] / POINTS_PER_INCH
        if baseline > CLOUD_HEIGHT:
            break
        left = 0.0
        for index in line:
            axes.text(left, baseline, texts[index], fontsize=sizes[index], color=colour, in_layout=False)
            left += widths[index]
