"""Figures of the data and the classifier."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from idg_lightning.report.style import GREY, PALETTE, drawable, panels, whiskers
from idg_lightning.storage.files import Record


def counts(data: Record) -> Figure:
    tables = {name: data[f"by_{name}"] for name in ("class", "platform") if any(data[f"by_{name}"].values())}
    figure, all_axes = panels(len(tables), width=4.4)
    for axes, (name, table) in zip(all_axes, tables.items(), strict=True):
        kinds = list(next(iter(table.values())))
        for place, kind in enumerate(kinds):
            centres = np.arange(len(table)) + (place + 0.5) * 0.8 / len(kinds) - 0.4
            bars = axes.bar(centres, [row[kind] for row in table.values()], 0.76 / len(kinds), label=drawable(kind))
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
            for place, (name, numbers) in enumerate(histogram["counts"][split].items()):
                shares, colour = np.array(numbers) / max(sum(numbers), 1), PALETTE[place % len(PALETTE)]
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


def confusion_and_roc(curves: Record, scores: Record, classes: list[str], split: str) -> Figure:
    figure, (matrix, roc) = panels(2, height=3.4)
    confusion, names = np.array(curves["confusion"]), [drawable(name) for name in classes]
    matrix.pcolormesh(np.arange(len(names) + 1) - 0.5, np.arange(len(names) + 1) - 0.5, confusion, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(confusion):
        ink = "white" if count > confusion.max() * 0.6 else "black"
        matrix.text(column, row, f"{count:,}", ha="center", va="center", color=ink)
    matrix.set(title=f"Confusion matrix, {split}", xlabel="predicted", ylabel="true", aspect=1)
    matrix.set_xticks(range(len(names)), names)
    matrix.set_yticks(range(len(names)), names)
    matrix.invert_yaxis()
    matrix.spines[:].set_visible(False)
    roc.plot([0, 1], [0, 1], ":", color=GREY, label="chance")
    for index, (alarms, hits) in curves["roc"].items():
        roc.plot(alarms, hits, label=names[int(index)])
    area = f" (AUROC {scores['auroc']['mean']:.3f})" if "auroc" in scores else ""
    roc.set(title=f"ROC, {split}{area}", xlabel="false positive rate", ylabel="true positive rate", aspect=1)
    roc.legend(loc="lower right")
    return figure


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
