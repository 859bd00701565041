"""Figures of the explanations' quality."""

from collections.abc import Mapping

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from idg_lightning.metrics.faithfulness import THRESHOLDS
from idg_lightning.metrics.plausibility import MAX_K, RECALLS
from idg_lightning.report.style import PALETTE, drawable, line_of, panels, whiskers
from idg_lightning.report.tables import headline_metrics, title_of
from idg_lightning.storage.files import Record

AREAS = {"comprehensiveness": "aucpc", "sufficiency": "aospc"}


def plausibility(metrics: Record) -> Figure:
    figure, (agreement, curve) = panels(2, height=3.2)
    ks = range(1, MAX_K + 1)
    for method, scores in metrics["methods"].items():
        line = line_of(method, list(metrics["methods"]))
        mean, low, high = ([scores[f"agreement@{k}"][key] for k in ks] for key in ("mean", "low", "high"))
        agreement.plot(ks, mean, label=method, **line)
        agreement.fill_between(ks, low, high, color=line["color"], alpha=0.1, linewidth=0)
        label = f"{method} ({scores['auprc']['mean']:.3f})"
        curve.plot(RECALLS, metrics["curves"][method]["precision"], label=label, **line)
    agreement.set(title="Agreement with the rationales", xlabel="k", ylabel="agreement@k", xticks=ks[::2])
    curve.set(title="Precision and recall", xlabel="recall", ylabel="precision", ylim=(0, 1.02))
    figure.legend(*curve.get_legend_handles_labels(), title="AUPRC", loc="outside right center")
    return figure


def faithfulness(metrics: Record) -> Figure:
    figure, all_axes = panels(2, height=3.2)
    for axes, (kind, area) in zip(all_axes, AREAS.items(), strict=True):
        for method, scores in metrics["methods"].items():
            line = line_of(method, list(metrics["methods"]))
            axes.plot(
                THRESHOLDS, metrics["curves"][method][kind], label=f"{method} ({scores[area]['mean']:.3f})", **line
            )
        axes.set(title=title_of(kind), xlabel="threshold", ylabel="fall in probability")
        axes.legend(title=area.upper())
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


def level_curves(method: str, levels: Record, scores: Record) -> Figure:
    figure, grid = panels(2, 2, sharex=True)
    shades = ScalarMappable(Normalize(1, max(len(levels["weight"]), 2)), matplotlib.colormaps["viridis"])
    for (raw, corrected), (kind, area) in zip(grid.reshape(2, 2), AREAS.items(), strict=True):
        weighted = np.array(levels[kind]) * np.array(levels["weight"])[:, None]
        for level, (curve, part) in enumerate(zip(levels[kind], weighted, strict=True), 1):
            raw.plot(THRESHOLDS, curve, color=shades.to_rgba(np.array(level)), linewidth=0.9)
            corrected.plot(THRESHOLDS, part, color=shades.to_rgba(np.array(level)), linewidth=0.9)
        label = f"sum: {title_of(f'{area}_ho')} {scores[f'{area}_ho']['mean']:.3f}"
        corrected.plot(THRESHOLDS, weighted.sum(0), color="black", label=label)
        corrected.fill_between(THRESHOLDS, weighted.sum(0), int(area == "aospc"), color="black", alpha=0.06)
        raw.set(title=f"{method}: {kind} by level", ylabel="fall in probability")
        corrected.set_title("Weighted by support ÷ coverage")
        corrected.margins(y=0.12)
        corrected.legend(loc="upper right", borderaxespad=0)
    for axes in grid[2:]:
        axes.set_xlabel("threshold")
    figure.colorbar(shades, ax=list(grid), label="level", ticks=MaxNLocator(integer=True), shrink=0.6)
    return figure


def intervals(rows: Mapping[str, Record], colours: Mapping[str, str] | None = None) -> Figure:
    """A panel for each headline metric, with each row's mean and 95% interval."""
    names = headline_metrics(rows.values())
    columns = min(4, len(names))
    figure, grid = panels(columns, -(-len(names) // columns), 2.5, 0.75 + 0.2 * len(rows), sharey=True)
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
