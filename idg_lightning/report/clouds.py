"""Rankings as word clouds."""

import math
from collections.abc import Mapping
from random import Random

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure

from idg_lightning.draw.style import TEXT_FONT, drawable, panels
from idg_lightning.report.rankings import Rank

WORDS = 60
LONGEST_TEXT = 40
"""In characters."""
MAX_COLUMNS = 3
PANEL_INCHES = 3.8, 2.7


def clouds(rankings: Mapping[str, tuple[list[Rank], str]]) -> Figure:
    """One cloud for each title, from its ranking and in its colour."""
    rows = math.ceil(len(rankings) / MAX_COLUMNS)
    figure, grid = panels(math.ceil(len(rankings) / rows), rows, *PANEL_INCHES)
    for axes in grid:
        axes.set_axis_off()
    for axes, (title, (ranks, colour)) in zip(grid, rankings.items(), strict=False):
        axes.set_title(drawable(title))
        sizes = {}
        for rank in ranks[:WORDS]:
            if rank.mean_score > 0:
                sizes[drawable(rank.text.replace(" ", "_"), [TEXT_FONT])[:LONGEST_TEXT]] = rank.mean_score
        if sizes:
            axes.imshow(_cloud(sizes, colour))
    return figure


def _cloud(sizes: Mapping[str, float], colour: str) -> np.ndarray:
    from wordcloud import WordCloud

    cloud = WordCloud(
        font_path=str(font_manager.findfont(TEXT_FONT)),
        width=380,
        height=245,
        scale=3,
        max_font_size=44,
        prefer_horizontal=1,
        background_color="white",
        color_func=lambda *_, **__: colour,
        random_state=Random(0),
    )
    return cloud.generate_from_frequencies(sizes).to_array()
