"""Metrics as tables of plain strings, for the terminal and the page alike."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from idg_lightning.evaluation.results import Estimate, Metrics, Scores
from idg_lightning.evaluation.scores import LOWER_IS_BETTER

PLAUSIBILITY = {
    "auprc": "AUPRC",
    "agreement@1": "Agreement@1",
    "token_f1": "Token F1",
    "iou_f1": "IOU F1",
    "phrase_spearman": "Phrase Spearman",
    "phrase_sign_accuracy": "Phrase sign",
}
FAITHFULNESS = {
    "aucpc": "AUCPC",
    "aospc": "AOSPC",
    "comprehensiveness": "Comprehensiveness",
    "sufficiency": "Sufficiency ↓",
    "comprehensiveness_normalised": "Comprehensiveness (0–1)",
    "sufficiency_normalised": "Sufficiency (0–1) ↓",
    "aucpc_ho": "AUCPC (HO)",
    "aospc_ho": "AOSPC (HO)",
}
OF_GROUPS = {
    "flagged": "Flagged",
    "error_rate": "Error rate",
    "false_positive_rate": "False positive rate",
    "false_negative_rate": "False negative rate",
    "subgroup": "Subgroup AUC",
    "bpsn": "BPSN",
    "bnsp": "BNSP",
}
TITLES = {
    **PLAUSIBILITY,
    **FAITHFULNESS,
    "f1": "F1",
    "macro_f1": "Macro F1",
    "auroc": "AUROC",
    **OF_GROUPS,
}
DECIMALS = 3
SPLIT_TITLES = {"val": "validation", "test": "test"}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    metrics: Sequence[str] = ()
    best: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each winner."""
    note: str = ""
    text_columns: Sequence[int] = (0,)


def title_of(metric: str) -> str:
    return TITLES.get(metric, metric.replace("_", " ").capitalize())


def headline_metrics(rows: Iterable[Scores]) -> list[str]:
    """Those that any row has, in the tables' order. Of agreement@k only k = 1, which short rationales allow."""
    present = dict.fromkeys(name for scores in rows for name in scores)
    known = [name for name in (*PLAUSIBILITY, *FAITHFULNESS, *OF_GROUPS) if name in present]
    return known + [name for name in present if name not in known and "@" not in name]


def three_decimals(number: float) -> str:
    return re.sub(r"\b0\.", ".", f"{number:z.3f}")


def with_interval(estimate: Estimate | None) -> str:
    """
    >>> with_interval({"mean": 0.5, "low": -0.25, "high": 10.0})
    '.500 [-.250, 10.000]'
    """
    if not estimate:
        return ""
    mean, low, high = (three_decimals(estimate[key]) for key in ("mean", "low", "high"))
    return f"{mean} [{low}, {high}]"


def best_mean(metric: str, rows: Iterable[Scores]) -> float | None:
    """As it is shown, so that the rows that round to the same win together."""
    means = [round(scores[metric]["mean"], DECIMALS) for scores in rows if metric in scores]
    return (min if metric in LOWER_IS_BETTER else max)(means, default=None)


def table(
    title: str, corner: str, rows: Mapping[str, Scores], names: Iterable[str] | None = None, ranked: bool = False
) -> list[Table]:
    """One table, or none if no row has any of the metrics. If its rows are `ranked`, each column has a winner."""
    shown = [name for name in headline_metrics(rows.values()) if names is None or name in names]
    rows = {row: scores for row, scores in rows.items() if any(name in scores for name in shown)}
    body = []
    best = set()
    for place, (row, scores) in enumerate(rows.items()):
        posts = max(scores[name]["n"] for name in shown if name in scores)
        body.append([row, *(with_interval(scores.get(name)) for name in shown), str(posts)])
        for column, name in enumerate(shown, 1):
            if ranked and len(rows) > 1 and best_mean(name, [scores]) == best_mean(name, rows.values()):
                best.add((place, column))
    return [Table(title, [corner, *map(title_of, shown), "posts"], body, shown, frozenset(best))] if body else []


def main_tables(metrics: Metrics) -> list[Table]:
    methods = {name: scores for name, scores in metrics["methods"].items() if name not in metrics["supervised"]}
    supervised = {name: scores for name, scores in metrics["methods"].items() if name in metrics["supervised"]}
    found = [name for name in headline_metrics(methods.values()) if name.endswith("_found")]
    splits = {"validation": metrics["validation"], "test": metrics["classifier"]}
    return [
        *table(f"Classifier ({subject_of_scores(metrics['positive'])})", "split", splits),
        *_per_class_tables(metrics, ["test"]),
        *table("Plausibility", "method", methods, PLAUSIBILITY, ranked=True),
        *table("Plausibility of what was trained on rationales", "method", supervised, PLAUSIBILITY),
        *table("Known answers", "method", methods, found, ranked=True),
        *table("Faithfulness", "method", methods, FAITHFULNESS, ranked=True),
    ]


def detail_tables(metrics: Metrics) -> list[Table]:
    by_class: dict[str, Scores] = {}
    for name, by_method in metrics["by_class"].items():
        by_class |= {f"{name}: {method}": scores for method, scores in by_method.items()}
    pairs: dict[str, Scores] = {}
    for name, differences in metrics["differences"].items():
        for pair, difference in differences.items():
            pairs.setdefault(pair, {})[name] = difference
    return [
        *_per_class_tables(metrics, ["val"]),
        *table("Faithfulness by explained class", "class and method", by_class),
        *table("Paired differences in plausibility", "methods", pairs, PLAUSIBILITY),
        *table("Paired differences in faithfulness", "methods", pairs, FAITHFULNESS),
        *table("Bias by target community (AUC)", "community", metrics["bias"]),
    ]


def subject_of_scores(positive: str | None) -> str:
    return "precision, recall, F1 and AUROC " + ("are means over the classes" if positive is None else f"of {positive}")


def _per_class_tables(metrics: Metrics, splits: Sequence[str]) -> list[Table]:
    tables = []
    for split in splits:
        tables += table(f"Each class, {SPLIT_TITLES[split]}", "class", metrics["per_class"].get(split, {}))
    return tables
