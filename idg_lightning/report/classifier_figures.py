"""Figures of the data and the classifier."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from idg_lightning.draw.fonts import drawable
from idg_lightning.draw.style import GREY, PALETTE, panels
from idg_lightning.evaluation.results import Scores
from idg_lightning.formats import Record
from idg_lightning.report.lines import whiskers

OUTCOMES = ("true\npositive", "false\npositive", "false\nnegative", "true\nnegative")
WHITE_INK_FROM = 0.6
"""The share of the largest count from which a cell is dark."""
MOST_NAMED_CLASSES = 12
"""Of more, no name or number would be readable in a panel. The figures then show the classes by index."""
GROUP_WIDTH = 0.8
"""Of one split's bars together, which stand 1 apart."""


def counts(data: Record) -> Figure:
    tables = {name: data[f"by_{name}"] for name in ("class", "platform") if any(data[f"by_{name}"].values())}
    figure, all_axes = panels(len(tables), width=4.4)
    for axes, (name, table) in zip(all_axes, tables.items(), strict=True):
        kinds = list(next(iter(table.values())))
        if len(kinds) > MOST_NAMED_CLASSES:
            for split, row in table.items():
                axes.stairs([row[kind] for kind in kinds], np.arange(len(kinds) + 1) - 0.5, label=split)
            axes.set(title=f"Posts by split and {name}", ylabel="posts", xlabel=f"{name}, by index")
            axes.legend()
            continue
        for place, kind in enumerate(kinds):
            width = GROUP_WIDTH / len(kinds)
            centres = np.arange(len(table)) - GROUP_WIDTH / 2 + (place + 0.5) * width
            heights = [row[kind] for row in table.values()]
            bars = axes.bar(centres, heights, width, label=drawable(kind), edgecolor="white")
            axes.bar_label(bars, fmt="{:,.0f}", fontsize=7.5, padding=1)
        axes.set(title=f"Posts by split and {name}", ylabel="posts", xticks=range(len(table)), xticklabels=list(table))
        axes.margins(y=0.1)
        axes.legend()
    return figure


def distributions(data: Record) -> Figure:
    histograms = data["histograms"]
    splits = list(data["by_class"])
    figure, grid = panels(len(splits), len(histograms), 3.0, 1.55, sharex="row", sharey="row")
    for row, (measure, histogram) in zip(grid.reshape(len(histograms), -1), histograms.items(), strict=True):
        for axes, split in zip(row, splits, strict=True):
            by_class = histogram["counts"][split]
            if len(by_class) > MOST_NAMED_CLASSES:
                by_class = {"all classes": np.sum(list(by_class.values()), axis=0)}
            for place, (name, numbers) in enumerate(by_class.items()):
                shares = np.array(numbers) / max(sum(numbers), 1)
                colour = PALETTE[place % len(PALETTE)]
                axes.stairs(shares, histogram["edges"], color=colour, label=drawable(name), linewidth=1.2)
                axes.stairs(shares, histogram["edges"], color=colour, fill=True, alpha=0.12)
            axes.set_xlabel(measure)
        row[0].set_ylabel("share of posts")
    for axes, split in zip(grid, splits, strict=False):
        axes.set_title(split)
    grid[0].legend()
    return figure


def training(epochs: list[Record]) -> Figure:
    figure, (losses, scores) = panels(2)
    numbers = [epoch["epoch"] for epoch in epochs]
    best = min(epochs, key=lambda epoch: epoch["val/loss"])["epoch"]
    for axes, title, lines in (
        (losses, "Loss", {"train/loss": "training", "val/loss": "validation"}),
        (scores, "Validation scores", {"val/accuracy": "accuracy", "val/macro_f1": "macro F1"}),
    ):
        for (key, label), look in zip(lines.items(), ("o-", "s--"), strict=True):
            axes.plot(numbers, [epoch[key] for epoch in epochs], look, label=label, markersize=4)
        axes.axvline(best, color=GREY, linestyle=":", label="model kept")
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend()
    return figure


def decisions_and_roc(curves: Record, scores: Scores, split: str) -> Figure:
    figure, (matrix, roc) = panels(2, width=4.4, height=3.4)
    names = [drawable(name) for name in curves["classes"]]
    if "confusion" in curves:
        _count_table(matrix, np.array(curves["confusion"]), names, names)
        matrix.set(title=f"Confusion matrix, {split}", xlabel="predicted", ylabel="true", aspect=1)
    else:
        _count_table(matrix, np.array(curves["outcomes"]), names, OUTCOMES)
        matrix.set(title=f"Decisions for each class, {split}")
    roc.plot([0, 1], [0, 1], ":", color=GREY, label="chance")
    for index, (false_alarm_rate, hit_rate) in curves["roc"].items():
        if len(names) > MOST_NAMED_CLASSES:
            roc.plot(false_alarm_rate, hit_rate, color=PALETTE[0], linewidth=0.5, alpha=0.3)
        else:
            roc.plot(false_alarm_rate, hit_rate, label=names[int(index)])
    area = f" (AUROC {scores['auroc']['mean']:.3f})" if "auroc" in scores else ""
    roc.set(title=f"ROC, {split}{area}", xlabel="false positive rate", ylabel="true positive rate", aspect=1)
    roc.legend(loc="lower right")
    return figure


def _count_table(axes: Axes, table: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> None:
    is_large = len(rows) > MOST_NAMED_CLASSES
    edges = np.arange(len(columns) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5
    mesh = axes.pcolormesh(*edges, table, cmap="Blues", vmin=0, rasterized=is_large)
    if is_large:
        axes.figure.colorbar(mesh, ax=axes, label="posts", shrink=0.8)
    else:
        for (row, column), count in np.ndenumerate(table):
            ink = "white" if count > table.max() * WHITE_INK_FROM else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=ink)
        axes.set_yticks(range(len(rows)), rows)
    if len(columns) <= MOST_NAMED_CLASSES:
        axes.set_xticks(range(len(columns)), columns)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)


def bias(communities: Record) -> Figure:
    titles = {"subgroup": "Subgroup AUC", "bpsn": "BPSN AUC (low: false alarms)", "bnsp": "BNSP AUC (low: misses)"}
    figure, all_axes = panels(3, width=3.1, height=3.3, sharex=True, sharey=True)
    for axes, (key, title) in zip(all_axes, titles.items(), strict=True):
        for place, (name, areas) in enumerate(communities.items()):
            if key in areas:
                colour = PALETTE[name == "overall"]
                axes.errorbar(areas[key]["mean"], place, xerr=whiskers([areas[key]]), fmt="o", color=colour, ms=4)
        axes.set_title(title)
        axes.grid(axis="x", alpha=0.3)
    all_axes[0].set_yticks(range(len(communities)), [drawable(name) for name in communities])
    all_axes[0].invert_yaxis()
    return figure
