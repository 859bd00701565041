"""`metrics.json` as tables of plain strings, for the terminal and the page alike."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from idg_lightning.report.literal import literal
from idg_lightning.storage.files import Record, write_atomically

TITLES = {
    "auprc": "AUPRC",
    "agreement@5": "Agreement@5",
    "token_f1": "Token F1",
    "iou_f1": "IOU F1",
    "phrase_spearman": "Phrase Spearman",
    "phrase_sign_accuracy": "Phrase sign",
    "aucpc": "AUCPC",
    "aospc": "AOSPC",
    "comprehensiveness": "Comprehensiveness",
    "sufficiency": "Sufficiency ↓",
    "aucpc_ho": "AUCPC (HO)",
    "aospc_ho": "AOSPC (HO)",
    "f1": "F1",
    "macro_f1": "Macro F1",
    "auroc": "AUROC",
    "bpsn": "BPSN",
    "bnsp": "BNSP",
}
PLAUSIBILITY = tuple(TITLES)[:6]
FAITHFULNESS = tuple(TITLES)[6:12]


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def title_of(metric: str) -> str:
    return TITLES.get(metric, metric.replace("_", " ").capitalize())


def headline_metrics(rows: Iterable[Record]) -> list[str]:
    present = dict.fromkeys(name for scores in rows for name in scores if name == "agreement@5" or "@" not in name)
    return list(dict.fromkeys([*(name for name in (*PLAUSIBILITY, *FAITHFULNESS) if name in present), *present]))


def with_interval(estimate: Record | None) -> str:
    """
    >>> with_interval({"mean": 0.5, "low": -0.25, "high": 10.0})
    '.500 [-.250, 10.000]'
    """
    if not estimate:
        return ""
    mean, low, high = (re.sub(r"\b0\.", ".", f"{estimate[key]:.3f}") for key in ("mean", "low", "high"))
    return f"{mean} [{low}, {high}]"


def table(title: str, corner: str, rows: Mapping[str, Record], names: Sequence[str] | None = None) -> list[Table]:
    """One table, or none if no row has any of the metrics."""
    shown = [name for name in headline_metrics(rows.values()) if names is None or name in names]
    kept = {row: scores for row, scores in rows.items() if any(name in scores for name in shown)}
    body = [
        [
            row,
            *(with_interval(scores.get(name)) for name in shown),
            str(max(scores[n]["n"] for n in shown if n in scores)),
        ]
        for row, scores in kept.items()
    ]
    return [Table(title, [corner, *map(title_of, shown), "posts"], body)] if body else []


def main_tables(metrics: Record) -> list[Table]:
    classifier = {"validation": metrics["validation"], "test": metrics["classifier"]}
    methods = {name: scores for name, scores in metrics["methods"].items() if name not in metrics["supervised"]}
    supervised = {name: scores for name, scores in metrics["methods"].items() if name in metrics["supervised"]}
    found = [name for name in headline_metrics(methods.values()) if name.endswith("_found")]
    return [
        *table("Classifier", "split", classifier),
        *table("Plausibility", "method", methods, PLAUSIBILITY),
        *table("Plausibility of what was trained on rationales", "method", supervised, PLAUSIBILITY),
        *table("Known answers", "method", methods, sorted(found)),
        *table("Faithfulness", "method", methods, FAITHFULNESS),
    ]


def detail_tables(metrics: Record) -> list[Table]:
    by_class = {
        f"{name}: {method}": scores for name, own in metrics["by_class"].items() for method, scores in own.items()
    }
    pairs: dict[str, Record] = {}
    for name, differences in metrics["differences"].items():
        for pair, difference in differences.items():
            pairs.setdefault(pair, {})[name] = difference
    return [
        *table("Faithfulness by predicted class", "class and method", by_class),
        *table("Paired differences in plausibility", "methods", pairs, PLAUSIBILITY),
        *table("Paired differences in faithfulness", "methods", pairs, FAITHFULNESS),
        *table("Bias by target community (AUC)", "community", metrics["bias"]),
    ]


def verdicts(metrics: Record) -> list[str]:
    """For each metric, what its leader beats with a paired interval that excludes zero."""
    lines = []
    for name in headline_metrics(metrics["methods"].values()):
        if differences := metrics["differences"].get(name):
            # Saturated probabilities differ reliably in digits that no table shows.
            visible = {frozenset(pair.split(" - ")) for pair, gap in differences.items() if round(gap["mean"], 3)}
            beaten = {
                one: others
                for one, rest in metrics["better_than"][name].items()
                if (others := [other for other in rest if {one, other} in visible])
            }
            most = max(map(len, beaten.values()), default=0)
            leaders: dict[str, list[str]] = {}
            for one in (one for one, rest in beaten.items() if len(rest) == most):
                leaders.setdefault(", ".join(beaten[one]), []).append(one)
            claims = [f"{', '.join(ones)} better than {rest}" for rest, ones in leaders.items()]
            lines.append(f"{title_of(name)}: {'; '.join(claims) or 'no clear difference'}.")
    return lines


def accounting(metrics: Record) -> list[str]:
    """Where every post went."""
    parser = metrics["parser"]["name"]
    lines = [f"{metrics['posts']} {metrics['split']} posts, {parser} trees, {metrics['protocol']} protocol."]
    for title, counts in (
        ("Left out of the explanation metrics", metrics["skipped"]),
        ("Not converged, and kept", metrics["not_converged"]),
        ("Unusable rationales", metrics["rationale_faults"]),
        ("Cut at the length limit", {"posts": metrics["truncated"]}),
    ):
        if listed := ", ".join(f"{cause} ({count})" for cause, count in counts.items() if count):
            lines.append(f"{title}: {listed}.")
    return lines


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """A leading apostrophe keeps a spreadsheet from running a text as a formula."""
    content = io.StringIO()
    csv.writer(content).writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    write_atomically(path, content.getvalue().encode("utf-8-sig"))


def _inert(cell: str) -> str:
    cell = literal(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
