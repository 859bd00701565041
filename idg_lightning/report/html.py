"""Self-contained pages: one explanation, or a whole run."""

import base64
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from idg_lightning.explanation import Explanation
from idg_lightning.report import cells
from idg_lightning.report.literal import literal
from idg_lightning.report.tables import Table, accounting, detail_tables, main_tables, verdicts
from idg_lightning.storage.files import Record, write_atomically

if TYPE_CHECKING:
    from idg_lightning.report.results import Results

SHADES = 40
"""The page's script looks colours up in a table with this many on each side of zero."""


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("assets")), autoescape=True, undefined=StrictUndefined
    )
    environment.filters.update(literal=literal, signed=cells.signed)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def explanation_fragment(explanation: Explanation) -> str:
    """With no script, which notebooks and W&B would strip."""
    return _render_tree("tree.html", explanation)


def explanation_page(explanation: Explanation) -> str:
    return _render_tree("explanation.html", explanation)


def _render_tree(template: str, explanation: Explanation) -> str:
    drawn = {"cells": cells.cells(explanation), "scale": cells.largest_score(explanation)}
    notes = {"headline": cells.headline(explanation), "unseen": cells.unseen_note(explanation)}
    return _templates().get_template(template).render(explanation=explanation, **drawn, **notes)


def write_report(results: "Results", figures: list[str]) -> Path:
    metrics = results.metrics
    pictures = {name: (results.folder / "figures" / f"{name}.png").read_bytes() for name in figures}
    page = (
        _templates()
        .get_template("report.html")
        .render(
            title=results.folder.resolve().name,
            tables=main_tables(metrics) if metrics else [],
            details=(detail_tables(metrics) if metrics else []) + _word_tables(results),
            verdicts=verdicts(metrics) if metrics else [],
            notes=accounting(metrics) if metrics else [f"{len(results.posts)} texts."],
            figures={name: base64.b64encode(content).decode() for name, content in pictures.items()},
            data={
                "classes": [literal(name) for name in results.classes],
                "methods": results.tree_methods + [m for m in results.methods if m not in results.tree_methods],
                "shades": [cells.colours(np.sign(step) * (step / SHADES) ** 2) for step in range(-SHADES, SHADES + 1)],
                "posts": [_browsable(results, post) for post in results.posts.values()],
            },
        )
    )
    write_atomically(results.folder / "report.html", page.encode())
    return results.folder / "report.html"


def _browsable(results: "Results", post: Record) -> Record:
    own = {method: found[post["id"]] for method, found in results.explanations.items() if post["id"] in found}
    first = next(iter(own.values()))
    return {
        "id": literal(post["id"]),
        "text": literal(first.text[: first.offsets[first.n_seen - 1][1] + 300]),
        "words": [literal(word) for word in first.words[: first.n_seen]],
        "unseen": literal(cells.unseen_note(first)),
        "gold": post["label"],
        "predicted": int(np.argmax(post["probabilities"])),
        "explained": literal(first.label),
        "probability": round(first.probability, 3),
        "rationale": _short(post["rationale"][: first.n_seen]) if post["rationale"] else None,
        "nodes": [[*span, *extent] for span, extent in zip(first.tree.spans, cells.extents(first.tree), strict=True)],
        "scores": {method: _short([phrase.score for phrase in one.phrases]) for method, one in own.items()},
        "wordScores": {method: _short(one.word_scores[: one.n_seen]) for method, one in own.items()},
        "interactions": {
            method: _short([phrase.interaction for phrase in one.phrases])
            for method, one in own.items()
            if one.phrases[0].interaction is not None
        },
        "unconverged": [method for method, one in own.items() if not one.converged],
    }


def _short(numbers: list[Any]) -> list[float]:
    return [float(f"{number:.3g}") for number in numbers]


def _word_tables(results: "Results") -> list[Table]:
    from idg_lightning.report.rankings import strongest_interactions

    tables = []
    for method, explanations in results.explanations.items():
        if found := strongest_interactions(explanations.values()):
            rows = [
                [one.text, f"{one.interaction:+.2f}", f"{one.score:+.2f}", one.label, str(one.post)] for one in found
            ]
            header = ["phrase", "beyond its parts", "score", "for class", "post"]
            tables.append(Table(f"Strongest interactions ({method})", header, rows))
    skipped = [[row, cause] for row, cause in results.data.get("skipped", {}).items()]
    skipped += [
        [key, failure["cause"]]
        for key, failure in results.run.failures.items()
        if key.partition("/")[2] not in results.run.explanations(key.partition("/")[0])
    ]
    return tables + ([Table("Skipped", ["row or post", "cause"], skipped)] if skipped else [])
