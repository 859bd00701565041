"""Stored results as Weights & Biases summaries, curves, tables and a dashboard."""

from itertools import islice
from typing import Any

import wandb

from idg_lightning.errors import UserError, first_line
from idg_lightning.evaluation.results import Metrics
from idg_lightning.metrics.faithfulness import THRESHOLDS
from idg_lightning.metrics.plausibility import MAX_K, RECALLS
from idg_lightning.report.figures import WITH_TEXT
from idg_lightning.report.tables import title_of
from idg_lightning.runs.stored import StoredRun
from idg_lightning.text.literal import literal

RENDERED_POSTS = 200
"""Each is a file to upload. `report.html` has them all."""
SHOWN_METHODS = ("idg", "idg_word", "ig", "shap", "interaction", "random")
SHOWN_METRICS = ("auprc", "token_f1", "aucpc", "aospc", "comprehensiveness", "sufficiency")
SHOWN_FIGURES = ("methods", "plausibility", "faithfulness", "level_support", "level_curves_idg", "classifier_test")


def logged_in() -> bool:
    return bool(wandb.login(prompt=False, verify=False))


def upload(run: Any, results: StoredRun, with_texts: bool) -> None:
    """Without `with_texts`, nothing that shows a post's words leaves the machine."""
    metrics = results.metrics
    if metrics is None:
        return
    subjects = {"classifier": metrics["classifier"], "validation": metrics["validation"], **metrics["methods"]}
    estimates = [(subject, name, one) for subject, scores in subjects.items() for name, one in scores.items()]
    logged: dict[str, Any] = {f"{subject}/{name}": one["mean"] for subject, name, one in estimates}
    logged |= {"posts/explained": metrics["posts"] - metrics["failed"], "posts/failed": metrics["failed"]}
    logged["classifier/positive"] = literal(metrics["positive"] or "none: means over the classes")
    rows = [[subject, name, *one.values()] for subject, name, one in estimates]
    logged["metrics"] = wandb.Table(["of", "metric", "mean", "low", "high", "n"], rows)
    for name, x_name, xs, lines in _curves(metrics):
        if lines:
            logged[f"curves/{name}"] = wandb.plot.line_series(
                xs, list(lines.values()), list(lines), title=name, xname=x_name
            )
    for path in sorted((results.folder / "figures").glob("*.png")):
        if with_texts or not path.name.startswith(WITH_TEXT):
            logged[f"figures/{path.stem}"] = wandb.Image(str(path))
    if with_texts:
        logged["explanations"] = _explanations(results)
    run.log(logged)


def _curves(metrics: Metrics) -> list[tuple[str, str, list[float], dict[str, list[float]]]]:
    def stored(name: str) -> dict[str, list[float]]:
        return {method: curves[name] for method, curves in metrics["curves"].items() if name in curves}

    ks = range(1, MAX_K + 1)
    agreement = {m: [metrics["methods"][m][f"agreement@{k}"]["mean"] for k in ks] for m in stored("precision")}
    return [
        ("agreement", "k", list(ks), agreement),
        ("precision", "recall", RECALLS.tolist(), stored("precision")),
        *((name, "threshold", THRESHOLDS.tolist(), stored(name)) for name in ("comprehensiveness", "sufficiency")),
    ]


def _explanations(results: StoredRun) -> Any:
    method = (results.tree_methods or results.methods)[0]
    rows = []
    for one in islice(results.explanations(method), RENDERED_POSTS):
        post = results.post(str(one.id))
        true = ", ".join(results.head.labels[index] for index, is_true in post.truth.items() if is_true)
        predicted = ", ".join(results.head.labels[index] for index in post.decided)
        page = wandb.Html(one.to_html(), inject=False, data_is_not_path=True)
        rows.append([one.id, literal(one.text), true, predicted, one.label, one.probability, one.converged, page])
    return wandb.Table(["id", "text", "true", "predicted", "explained", "probability", "converged", method], rows)


def build_dashboard(entity: str, project: str) -> Any:
    from wandb_workspaces.reports import v2 as panels
    from wandb_workspaces.workspaces import Section, Workspace

    curves = (["train/loss", "val/loss"], ["val/accuracy", "val/macro_f1"])
    sections = {
        "Training": [panels.LinePlot(x="epoch", y=list(names)) for names in curves],
        "Classifier": [panels.BarPlot(metrics=[f"classifier/{name}"]) for name in ("accuracy", "f1", "auroc")],
        "Explanation quality": [
            panels.BarPlot(title=title_of(name), metrics=[f"{method}/{name}" for method in SHOWN_METHODS])
            for name in SHOWN_METRICS
        ],
        "Figures": [panels.MediaBrowser(media_keys=[f"figures/{name}"]) for name in SHOWN_FIGURES],
        "Tables": [panels.WeavePanelSummaryTable(table_name=name) for name in ("metrics", "explanations")],
    }
    shown = [Section(name=name, panels=own, is_open=True) for name, own in sections.items()]
    return Workspace(entity=entity, project=project, name="idg_lightning", sections=shown)


def save_dashboard(entity: str, project: str) -> str:
    dashboard = build_dashboard(entity, project)
    if not logged_in():
        raise UserError("A dashboard is saved on the W&B service. Run `wandb login` first.")
    try:
        return str(dashboard.save().url)
    except Exception as error:  # the client and its transport raise their own types
        raise UserError(f"W&B did not save the dashboard ({first_line(error)}). Check {entity}/{project}.") from error
