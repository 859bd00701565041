"""The jobs of a sweep, side by side."""

from pathlib import Path

from rich.console import Console

from idg_lightning.draw.style import save, style
from idg_lightning.evaluation.results import Metrics, Scores
from idg_lightning.formats import Record
from idg_lightning.metrics.bootstrap import paired_difference
from idg_lightning.report import method_figures
from idg_lightning.report.lines import line_of
from idg_lightning.report.spreadsheet import write_csv
from idg_lightning.report.tables import FAITHFULNESS, PLAUSIBILITY, subject_of_scores, table
from idg_lightning.report.terminal import print_line, print_tables
from idg_lightning.runs.migration import upgrade_metrics
from idg_lightning.runs.run import Run


def finished_jobs(folder: Path) -> dict[str, Run]:
    """Each is named by the overrides that the jobs do not share."""
    paths = sorted(folder.glob("*/metrics.json"), key=lambda path: (len(path.parent.name), path.parent.name))
    runs = [Run(path.parent) for path in paths]
    overrides = [run.read("environment").get("overrides", []) for run in runs]
    shared = set.intersection(*map(set, overrides)) if overrides else set()
    names = [" ".join(one for one in own if one not in shared) for own in overrides]
    if not all(names) or len(set(names)) < len(names):
        names = [f"job {run.folder.name} {name}".strip() for name, run in zip(names, runs, strict=True)]
    return dict(zip(names, runs, strict=True))


def compare(folder: Path, console: Console) -> None:
    """Write `comparison.csv` and its figure."""
    jobs = finished_jobs(folder)
    metrics = {name: upgrade_metrics(run.read("metrics")) for name, run in jobs.items()}
    if len({run.read("run")["weights"] for run in jobs.values()}) > 1:
        _compare_models(metrics, console)

    methods = list(dict.fromkeys(method for own in metrics.values() for method in own["methods"]))
    rows = {}
    colours = {}
    for method in methods:
        for job, own in metrics.items():
            if method in own["methods"]:
                rows[f"{method}, {job}"] = own["methods"][method]
                colours[f"{method}, {job}"] = line_of(method, methods)["color"]
    print_tables(table("Plausibility", "method and job", rows, PLAUSIBILITY, ranked=True), console)
    print_tables(table("Faithfulness", "method and job", rows, FAITHFULNESS, ranked=True), console)
    differences = _paired_differences(jobs)
    for title, names in (("plausibility", PLAUSIBILITY), ("faithfulness", FAITHFULNESS)):
        pairs = {f"{method}, {pair}": scores for (pair, method), scores in differences.items()}
        print_tables(table(f"Paired differences in {title}", "method and jobs", pairs, names), console)
    if rows:
        with style():
            save(method_figures.intervals(rows, colours), folder / "comparison")

    lines: list[tuple[object, ...]] = [("job", "of", "metric", "mean", "low", "high", "n")]
    for job, own in metrics.items():
        for subject, scores in {"validation": own["validation"], "test": own["classifier"], **own["methods"]}.items():
            lines += [(job, subject, metric, *estimate.values()) for metric, estimate in scores.items()]
    for (pair, method), scores in differences.items():
        lines += [(pair, method, metric, *estimate.values()) for metric, estimate in scores.items()]
    write_csv(folder / "comparison.csv", lines)
    print_line(f"Comparison: {folder / 'comparison.csv'}", console)


def _paired_differences(jobs: dict[str, Run]) -> dict[tuple[str, str], Scores]:
    """By pair of jobs and method: each later job less the first that ran the method, on the posts that both scored."""
    first_with: dict[str, tuple[str, Record]] = {}
    differences = {}
    first_data = next(iter(jobs.values())).read("run").get("data")
    for job, run in jobs.items():
        if run.read("run").get("data") != first_data:
            continue  # the same id is another post
        for method, own in run.read("by_post").get("methods", {}).items():
            first_job, first = first_with.setdefault(method, (job, own))
            if first_job != job:
                estimates = {metric: paired_difference(own[metric], first.get(metric, {})) for metric in own}
                differences[f"{job} - {first_job}", method] = {name: one for name, one in estimates.items() if one}
    return differences


def _compare_models(metrics: dict[str, Metrics], console: Console) -> None:
    """They are ranked on validation data, never on test, and by F1 only if it speaks of one class in all."""
    validation = {job: own["validation"] for job, own in metrics.items() if "f1" in own["validation"]}
    if not validation:
        return
    positive, *other_positives = {metrics[job]["positive"] for job in validation}
    subject = "the positive class differs by job" if other_positives else subject_of_scores(positive)
    print_tables(table(f"Classifiers on validation ({subject})", "job", validation), console)
    metric, title = ("macro_f1", "macro F1") if other_positives else ("f1", "F1")
    best = max(validation, key=lambda job: validation[job][metric]["mean"])
    print_line(f"Best by validation {title}: {best} ({validation[best][metric]['mean']:.3f})", console)
