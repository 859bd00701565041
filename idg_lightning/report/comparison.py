"""The jobs of a sweep, side by side."""

from pathlib import Path

from rich.console import Console
from rich.text import Text

from idg_lightning.report import method_figures
from idg_lightning.report.literal import literal
from idg_lightning.report.style import line_of, save, style
from idg_lightning.report.tables import FAITHFULNESS, PLAUSIBILITY, table, write_csv
from idg_lightning.report.terminal import print_tables
from idg_lightning.storage.run import Run


def finished_jobs(folder: Path) -> dict[str, Run]:
    """Each is named by the overrides that the jobs do not share."""
    paths = sorted(folder.glob("*/metrics.json"), key=lambda path: path.parent.name.zfill(9))
    runs = [Run(path.parent) for path in paths]
    overrides = [run.read("environment").get("overrides", []) for run in runs]
    names = [" ".join(one for one in own if not all(one in other for other in overrides)) for own in overrides]
    distinct = all(names) and len(set(names)) == len(names)
    return {
        name if distinct else f"job {run.folder.name} {name}".strip(): run
        for name, run in zip(names, runs, strict=True)
    }


def compare(folder: Path, console: Console) -> None:
    """Write `comparison.csv` and its figure. Models are ranked on validation data, never on test."""
    jobs = finished_jobs(folder)
    metrics = {name: run.read("metrics") for name, run in jobs.items()}
    methods = list(dict.fromkeys(method for own in metrics.values() for method in own["methods"]))
    pairs = [(name, method) for method in methods for name in jobs if method in metrics[name]["methods"]]
    rows = {f"{method}, {name}": metrics[name]["methods"][method] for name, method in pairs}
    validation = {name: own["validation"] for name, own in metrics.items() if own["validation"]}
    several_models = len({run.read("run")["weights"] for run in jobs.values()}) > 1
    tables = table("Classifiers on validation", "job", validation) if several_models else []
    tables += table("Plausibility", "method and job", rows, PLAUSIBILITY)
    print_tables(tables + table("Faithfulness", "method and job", rows, FAITHFULNESS), console)
    if several_models and validation:
        best = max(validation, key=lambda name: validation[name]["f1"]["mean"])
        console.print(Text(literal(f"Best by validation F1: {best} ({validation[best]['f1']['mean']:.3f})")))
    lines: list[tuple[object, ...]] = [("job", "of", "metric", "mean", "low", "high", "n")]
    for name, own in metrics.items():
        for subject, scores in {"validation": own["validation"], "test": own["classifier"], **own["methods"]}.items():
            lines += [(name, subject, metric, *estimate.values()) for metric, estimate in scores.items()]
    write_csv(folder / "comparison.csv", lines)
    if rows:
        colours = {row: line_of(method, methods)["color"] for row, (_, method) in zip(rows, pairs, strict=True)}
        with style():
            save(method_figures.intervals(rows, colours), folder / "comparison")
    console.print(Text(literal(f"Comparison: {folder / 'comparison.csv'}")), soft_wrap=True)
