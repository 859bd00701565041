"""Every figure that a run's results allow, written to `figures/`."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from idg_lightning.draw.figure import draw
from idg_lightning.draw.style import save, style
from idg_lightning.report import classifier_figures, method_figures
from idg_lightning.report.clouds import clouds
from idg_lightning.report.lines import line_of
from idg_lightning.report.rankings import Rank, rank_terms
from idg_lightning.report.spreadsheet import write_csv
from idg_lightning.runs.stored import StoredRun

WITH_TEXT = ("tree_", "cloud_")
"""How the names of the figures that show posts' words begin."""
MOST_CLOUDS = 12
"""Each takes seconds. The rankings of all classes are in the page and the CSV files."""
TREE_LENGTHS = {"short": 6, "medium": 25, "long": 70}

Named = Iterator[tuple[str, Figure]]


def draw_figures(run: StoredRun) -> list[str]:
    names = []
    with style():
        for group in (_of_methods, _of_classifier, _of_words, _trees):
            for name, figure in group(run):
                save(figure, run.folder / "figures" / name)
                names.append(name)
    return names


def _of_methods(run: StoredRun) -> Named:
    metrics = run.metrics
    if not metrics or not metrics["methods"]:
        return
    methods = metrics["methods"]
    yield "methods", method_figures.of_methods(methods)
    if all("auprc" in scores for scores in methods.values()):
        yield "plausibility", method_figures.plausibility(metrics)
    measured = "score" if run.head.regression else "probability"
    yield "faithfulness", method_figures.faithfulness(metrics, measured)
    levels = {method: curves["levels"] for method, curves in metrics["curves"].items() if "levels" in curves}
    if levels:
        yield "level_support", method_figures.level_support(next(iter(levels.values())))
    for method, own in levels.items():
        yield f"level_curves_{method}", method_figures.level_curves(method, own, methods[method], measured)


def _of_classifier(run: StoredRun) -> Named:
    if metrics := run.metrics:
        for split, curves in metrics["classifier_curves"].items():
            scores = metrics["classifier"] if split == "test" else metrics["validation"]
            yield f"classifier_{split}", classifier_figures.decisions_and_roc(curves, scores, split)
        if metrics["bias"]:
            yield "bias", classifier_figures.bias(metrics["bias"])
    if run.epochs:
        yield "training", classifier_figures.training(run.epochs)
    if run.data.get("histograms"):
        yield "data_counts", classifier_figures.counts(run.data)
        yield "data_distributions", classifier_figures.distributions(run.data)


def _of_words(run: StoredRun) -> Named:
    """A cloud for the positive class, or for the first classes if no text is explained for a positive one."""
    for name, length, methods in (("words", 1, run.methods), ("pairs", 2, run.tree_methods[:1])):
        rankings = {method: rank_terms(run.explanations(method), length) for method in methods if method != "random"}
        explained = [index for index, label in enumerate(run.head.labels) if any(label in r for r in rankings.values())]
        rows: list[tuple[object, ...]] = [("class", "method", *Rank._fields)]
        for index in explained:
            label = run.head.labels[index]
            panels = {}
            for method, by_class in rankings.items():
                if ranks := by_class.get(label):
                    rows += [(label, method, *rank) for rank in ranks]
                    panels[f"{method}: {name} for {label}"] = ranks, line_of(method, run.methods)["color"]
            if index == run.head.positive or (run.head.positive not in explained and index in explained[:MOST_CLOUDS]):
                yield f"cloud_{name}_{index}", clouds(panels)
        write_csv(run.folder / "figures" / f"ranking_{name}.csv", rows)


def _trees(run: StoredRun) -> Named:
    for method in run.tree_methods[:1]:
        lengths = {str(explanation.id): explanation.n_seen for explanation in run.explanations(method)}
        for name, wanted in list(TREE_LENGTHS.items())[: len(lengths)]:
            distances = {post_id: abs(length - wanted) for post_id, length in lengths.items()}
            nearest = min(distances, key=distances.__getitem__)
            del lengths[nearest]
            yield f"tree_{name}", draw(run.run.explanation(method, nearest).view(), "tree")
