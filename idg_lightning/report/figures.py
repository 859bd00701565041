"""Every figure that a run's results allow, written to `figures/`."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from idg_lightning.report import classifier_figures, method_figures
from idg_lightning.report.rankings import Rank, clouds, rank_phrases
from idg_lightning.report.results import Results
from idg_lightning.report.style import line_of, save, style
from idg_lightning.report.tables import write_csv
from idg_lightning.report.tree_figure import draw_tree

WITH_TEXT = ("tree_", "cloud_")
"""How the names of the figures that show posts' words begin."""
TREE_LENGTHS = {"short": 6, "medium": 25, "long": 70}

Named = Iterator[tuple[str, Figure]]


def draw_figures(results: Results) -> list[str]:
    names = []
    with style():
        for group in (_of_methods, _of_classifier, _of_words, _trees):
            for name, figure in group(results):
                save(figure, results.folder / "figures" / name)
                names.append(name)
    return names


def _of_methods(results: Results) -> Named:
    metrics = results.metrics
    methods = metrics.get("methods")
    if not methods:
        return
    yield ("methods", method_figures.intervals(methods, {name: line_of(name, methods)["color"] for name in methods}))
    if all("auprc" in scores for scores in methods.values()):
        yield "plausibility", method_figures.plausibility(metrics)
    yield "faithfulness", method_figures.faithfulness(metrics)
    levels = {method: curves["levels"] for method, curves in metrics["curves"].items() if "levels" in curves}
    if levels:
        yield "level_support", method_figures.level_support(next(iter(levels.values())))
    for method, own in levels.items():
        yield f"level_curves_{method}", method_figures.level_curves(method, own, methods[method])


def _of_classifier(results: Results) -> Named:
    metrics = results.metrics
    for split, curves in metrics.get("classifier_curves", {}).items():
        scores = metrics["classifier" if split == "test" else "validation"]
        yield (f"classifier_{split}", classifier_figures.confusion_and_roc(curves, scores, results.classes, split))
    if metrics.get("bias"):
        yield "bias", classifier_figures.bias(metrics["bias"])
    if results.epochs:
        yield "training", classifier_figures.training(results.epochs)
    if results.data.get("histograms"):
        yield "data_counts", classifier_figures.counts(results.data)
        yield "data_distributions", classifier_figures.distributions(results.data)


def _of_words(results: Results) -> Named:
    """For each class but the first, which is the harmless or negative one. The tables hold every class."""
    for name, length, methods in (("words", 1, results.methods), ("pairs", 2, results.tree_methods[:1])):
        table: list[tuple[object, ...]] = [("class", "method", *Rank._fields)]
        for index, label in enumerate(results.classes):
            rankings = {}
            for method in (method for method in methods if method != "random"):
                ranks = rank_phrases((e for e in results.explanations[method].values() if e.label == label), length)
                table += [(label, method, *rank) for rank in ranks]
                if ranks:
                    rankings[f"{method}: {name} for {label}"] = (ranks, line_of(method, results.methods)["color"])
            if rankings and (index or not any(e.label != label for e in results.explanations[methods[0]].values())):
                yield f"cloud_{name}_{index}", clouds(rankings)
        write_csv(results.folder / "figures" / f"ranking_{name}.csv", table)


def _trees(results: Results) -> Named:
    for method in results.tree_methods[:1]:
        explanations = list(results.explanations[method].values())
        for name, length in TREE_LENGTHS.items():
            if explanations:
                nearest = min(explanations, key=lambda one: abs(one.n_seen - length))
                explanations.remove(nearest)
                yield f"tree_{name}", draw_tree(nearest)
