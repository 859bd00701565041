"""Figures of the explanations' quality."""

import math
from collections.abc import Mapping

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from idg_lightning.draw.fonts import drawable
from idg_lightning.draw.style import PALETTE, panels
from idg_lightning.evaluation.results import Metrics, Scores
from idg_lightning.formats import Record
from idg_lightning.metrics.faithfulness import THRESHOLDS
from idg_lightning.metrics.plausibility import MAX_K, RECALLS
from idg_lightning.report.lines import line_of, whiskers
from idg_lightning.report.tables import headline_metrics, title_of

AREAS = {"comprehensiveness": "aucpc", "sufficiency": "aospc"}
CURVE_TITLES = {
    "comprehensiveness": "Top words removed: AUCPC is the area under",
    "sufficiency": "Top words kept alone: AOSPC is the area over",
}
AREA_BASELINES = {"aucpc": 0, "aospc": 1}
"""AUCPC is the area under its curve, down to 0. AOSPC is the area over its curve, up to 1."""
MAX_COLUMNS = 4

# In inches.
CURVE_PANEL_WIDTH = 4.8
CURVE_PANEL_HEIGHT = 3.2
INTERVAL_PANEL_WIDTH = 2.5
INTERVAL_PANEL_MARGIN = 0.75
INTERVAL_ROW_HEIGHT = 0.2


def plausibility(metrics: Metrics) -> Figure:
    figure, (agreement, curve) = panels(2, height=CURVE_PANEL_HEIGHT)
    ks = range(1, MAX_K + 1)
    for method, scores in metrics["methods"].items():
        line = line_of(method, list(metrics["methods"]))
        by_k = [scores[f"agreement@{k}"] for k in ks]
        mean = [score["mean"] for score in by_k]
        low = [score["low"] for score in by_k]
        high = [score["high"] for score in by_k]
        agreement.plot(ks, mean, label=method, **line)
        agreement.fill_between(ks, low, high, color=line["color"], alpha=0.1, linewidth=0)
        label = f"{method} ({scores['auprc']['mean']:.3f})"
        curve.plot(RECALLS, metrics["curves"][method]["precision"], label=label, **line)
    agreement.set(title="Agreement with the rationales", xlabel="k", ylabel="agreement@k", xticks=ks[::2])
    curve.set(title="Precision and recall", xlabel="recall", ylabel="precision", ylim=(0, 1.02))
    figure.legend(*curve.get_legend_handles_labels(), title="AUPRC", loc="outside right center")
    return figure


def faithfulness(metrics: Metrics, measured: str) -> Figure:
    figure, all_axes = panels(2, width=CURVE_PANEL_WIDTH, height=CURVE_PANEL_HEIGHT)
    for axes, kind in zip(all_axes, AREAS, strict=True):
        for method, scores in metrics["methods"].items():
            line = line_of(method, list(metrics["methods"]))
            label = f"{method} ({scores['aucpc']['mean']:.3f}, {scores['aospc']['mean']:.3f})"
            axes.plot(THRESHOLDS, metrics["curves"][method][kind], label=label, **line)
        axes.set(title=CURVE_TITLES[kind], xlabel="threshold", ylabel=f"fall in {measured}")
    figure.legend(*all_axes[0].get_legend_handles_labels(), title="AUCPC ↑, AOSPC ↑", loc="outside right center")
    return figure


def level_support(levels: Record) -> Figure:
    figure, (support, coverage) = panels(2)
    numbers = np.arange(len(levels["support"])) + 1
    support.bar(numbers, levels["support"])
    support.set(title="Support", xlabel="level", ylabel="posts that reach the level")
    coverage.bar(numbers, levels["coverage"])
    coverage.set(title="Span coverage", xlabel="level", ylabel="longest span ÷ post length", ylim=(0, 1))
    for axes in (support, coverage):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def level_curves(method: str, levels: Record, scores: Record, measured: str) -> Figure:
    figure, grid = panels(2, 2, sharex=True)
    n_levels = len(levels["weight"])
    shades = ScalarMappable(Normalize(1, max(n_levels, 2)), matplotlib.colormaps["viridis"])
    for (raw, corrected), (kind, area) in zip(grid.reshape(2, 2), AREAS.items(), strict=True):
        curves = np.array(levels[kind])  # (levels, thresholds)
        weighted = curves * np.array(levels["weight"])[:, None]
        for level in range(n_levels):
            shade = shades.to_rgba(np.array(level + 1))
            raw.plot(THRESHOLDS, curves[level], color=shade, linewidth=0.9)
            corrected.plot(THRESHOLDS, weighted[level], color=shade, linewidth=0.9)
        total = weighted.sum(0)  # (thresholds,)
        metric = f"{area}_ho"
        label = f"sum: {title_of(metric)} {scores[metric]['mean']:.3f}"
        corrected.plot(THRESHOLDS, total, color="black", label=label)
        corrected.fill_between(THRESHOLDS, total, AREA_BASELINES[area], color="black", alpha=0.06)
        raw.set(title=f"{method}: {kind} by level", ylabel=f"fall in {measured}")
        corrected.set_title("Weighted by support ÷ coverage")
        corrected.margins(y=0.12)
        corrected.legend(loc="upper right", borderaxespad=0)
    for axes in grid[2:]:
        axes.set_xlabel("threshold")
    figure.colorbar(shades, ax=list(grid), label="level", ticks=MaxNLocator(integer=True), shrink=0.6)
    return figure


def of_methods(methods: Mapping[str, Scores]) -> Figure:
    return intervals(methods, {name: line_of(name, methods)["color"] for name in methods})


def intervals(rows: Mapping[str, Record], colours: Mapping[str, str] | None = None) -> Figure:
    """A panel for each headline metric, with each row's mean and 95% interval."""
    names = headline_metrics(rows.values())
    n_columns = min(MAX_COLUMNS, len(names))
    n_rows = math.ceil(len(names) / n_columns)
    height = INTERVAL_PANEL_MARGIN + INTERVAL_ROW_HEIGHT * len(rows)
    figure, grid = panels(n_columns, n_rows, INTERVAL_PANEL_WIDTH, height, sharey=True)
    for axes, name in zip(grid, names, strict=False):
        for place, (row, scores) in enumerate(rows.items()):
            if name in scores:
                colour = colours[row] if colours else PALETTE[0]
                axes.errorbar(scores[name]["mean"], place, xerr=whiskers([scores[name]]), fmt="o", color=colour, ms=4)
        axes.set_title(title_of(name), fontsize=9)
        axes.grid(axis="x", alpha=0.3)
        axes.xaxis.set_major_locator(MaxNLocator(4))
    for axes in grid[len(names) :]:
        axes.set_visible(False)
    grid[0].set_yticks(range(len(rows)), [drawable(row) for row in rows])
    grid[0].set_ylim(len(rows) - 0.5, -0.5)
    return figure
