"""`report.html`: one self-contained page for a whole run, written a few posts at a time."""

from base64 import b64encode
from pathlib import Path
from typing import NamedTuple

from idg_lightning.classes import NO_OUTPUT
from idg_lightning.draw.html import templates
from idg_lightning.formats import Record, replacing
from idg_lightning.report import glossary
from idg_lightning.report.audits import group_findings, group_tables, swap_finding, swap_table
from idg_lightning.report.changes import Changes
from idg_lightning.report.page_posts import ASSETS, packs
from idg_lightning.report.rankings import strongest_interactions
from idg_lightning.report.sentences import accounting, headline_verdicts, verdicts
from idg_lightning.report.tables import Table, detail_tables, main_tables, title_of
from idg_lightning.runs.stored import StoredRun
from idg_lightning.text.literal import literal


class Picture(NamedTuple):
    name: str
    caption: str
    png: str
    """In base 64."""


def write_page(run: StoredRun, figures: list[str]) -> Path:
    return _write(run.folder / "report.html", run, figures, None)


def write_page_of_changes(changes: Changes, folder: Path) -> Path:
    """The second run's page, with the first one's decision and view beside each post."""
    return _write(folder / "changes.html", changes.second, [], changes)


def _write(path: Path, run: StoredRun, figures: list[str], changes: Changes | None) -> Path:
    metrics = run.metrics
    audits = [*(changes.tables() if changes else []), *group_tables(run.groups)]
    if run.swaps:
        audits.append(swap_table(run.swaps))
    pieces = (
        templates(ASSETS)
        .get_template("report.html")
        .generate(
            title=run.folder.resolve().name,
            findings=_findings(run, changes),
            notes=accounting(metrics) if metrics else [f"Predicted is {run.head.describe_decisions()}."],
            audits=audits,
            tables=main_tables(metrics) if metrics else [],
            verdicts=verdicts(metrics) if metrics else [],
            details=(detail_tables(metrics) if metrics else []) + _word_tables(run),
            meanings=glossary.METRICS,
            title_of=title_of,
            figures=[_picture(run, name) for name in figures],
            run=_facts(run, changes),
            packs=packs(run, changes),
        )
    )
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)
    return path


def _findings(run: StoredRun, changes: Changes | None) -> list[str]:
    """The page's script adds those on decisions and their drivers."""
    findings = [*(changes.findings() if changes else []), *group_findings(run.groups)]
    if run.swaps:
        findings.append(swap_finding(run.swaps))
    if run.metrics:
        findings += headline_verdicts(run.metrics)
    if left_out := run.left_out():
        findings.append(f"Rows that were skipped, or that a method failed on: {len(left_out):,}. Details lists them.")
    return findings


def _facts(run: StoredRun, changes: Changes | None) -> Record:
    head = run.head
    return {
        "classes": [literal(name) for name in head.labels],
        "labelled": head.labelled,
        "positive": head.positive,
        "activation": head.activation,
        "threshold": head.threshold,
        "withoutOutput": head.columns.index(NO_OUTPUT) if NO_OUTPUT in head.columns else None,
        "opposites": [head.opposite(index) for index in range(len(head.labels))],
        "methods": list(dict.fromkeys(run.tree_methods + run.methods)),
        "mirrors": {method: run.mirrors(method) for method in run.methods},
        "comparedWith": changes and literal(changes.first.folder.resolve().name),
    }


def _picture(run: StoredRun, name: str) -> Picture:
    png = (run.folder / "figures" / f"{name}.png").read_bytes()
    return Picture(name, glossary.caption_of(name), b64encode(png).decode())


def _word_tables(run: StoredRun) -> list[Table]:
    tables = []
    for method in run.methods:
        rows = []
        for one in strongest_interactions(run.explanations(method)):
            rows.append([one.text, f"{one.interaction:+.2f}", f"{one.score:+.2f}", one.label, str(one.post)])
        if rows:
            header = ["phrase", "beyond its parts", "score", "for class", "post"]
            tables.append(Table(f"Strongest interactions ({method})", header, rows))
    if left_out := run.left_out():
        rows = [list(row) for row in left_out.items()]
        tables.append(Table("Skipped", ["row or post", "cause"], rows, text_columns=(0, 1)))
    return tables
