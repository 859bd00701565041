"""`report.html`: one self-contained page for a whole run, written a post at a time."""

import base64
import json
import zlib
from pathlib import Path

from idg_lightning.draw.html import templates, tree_html
from idg_lightning.draw.view import PAIR_MARK, SHADES, View, fill_and_ink, shade_of
from idg_lightning.explanation import Explanation
from idg_lightning.formats import Record, replacing
from idg_lightning.report.rankings import strongest_interactions, terms
from idg_lightning.report.sentences import accounting, verdicts
from idg_lightning.report.tables import Table, detail_tables, main_tables
from idg_lightning.runs.stored import StoredPost, StoredRun
from idg_lightning.text.literal import literal

ASSETS = Path(__file__).with_name("assets")
CHARACTERS_PAST_CUT = 300


def write_page(run: StoredRun, figures: list[str]) -> Path:
    metrics = run.metrics
    post_ids = run.post_ids()
    pieces = (
        templates(ASSETS)
        .get_template("report.html")
        .generate(
            title=run.folder.resolve().name,
            notes=accounting(metrics) if metrics else _notes_without_metrics(run, len(post_ids)),
            tables=main_tables(metrics) if metrics else [],
            verdicts=verdicts(metrics) if metrics else [],
            details=(detail_tables(metrics) if metrics else []) + _word_tables(run),
            figures={name: _base64((run.folder / "figures" / f"{name}.png").read_bytes()) for name in figures},
            run={
                "classes": [literal(name) for name in run.head.labels],
                "labelled": run.head.labelled,
                "positive": run.head.positive,
                "methods": list(dict.fromkeys(run.tree_methods + run.methods)),
                "shades": {shade: fill_and_ink(shade) for shade in range(-SHADES, SHADES + 1)},
            },
            posts=(_browsable(run.post(post_id)) for post_id in post_ids),
        )
    )
    path = run.folder / "report.html"
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)
    return path


def _notes_without_metrics(run: StoredRun, n_texts: int) -> list[str]:
    notes = [f"{n_texts} texts.", f"Predicted is {run.head.describe_decisions()}."]
    if n_cut := run.data.get("truncated"):
        notes.append(f"Cut at the length limit: {n_cut}.")
    return notes


def _browsable(post: StoredPost) -> Record:
    """What the list, the filters and the rankings need. The rest is unpacked when the post is chosen."""
    first = next(iter(post.explanations.values()))
    by_method = {method: terms(explanation) for method, explanation in post.explanations.items()}
    text = first.text[: first.offsets[first.n_seen - 1][1] + CHARACTERS_PAST_CUT]
    if first.second_start is not None:
        text = text[: first.second_start - 1] + PAIR_MARK + text[first.second_start :]
    return {
        "id": literal(post.id),
        "text": literal(text),
        "score": None if first.output is None else f"{first.output:.3g}",
        "truth": post.truth,
        "decided": post.decided,
        "unconverged": [method for method, explanation in post.explanations.items() if not explanation.converged],
        "terms": [[literal(word) for word in term.words] for term in by_method[first.method]],  # methods share a tree
        "shares": {method: [_short(term.share) for term in own] for method, own in by_method.items()},
        "packed": _base64(zlib.compress(json.dumps(_pictures(post, first)).encode())),
    }


def _pictures(post: StoredPost, first: Explanation) -> Record:
    """Each method's tree as `draw` gives it to a notebook, and its words' numbers and shades."""
    views = {method: explanation.view() for method, explanation in post.explanations.items()}
    lines = {method: _word_line(post.explanations[method], view) for method, view in views.items()}
    return {
        "words": [literal(word) for word in first.words[: first.n_seen]],
        "headlines": {method: literal(view.headline) for method, view in views.items()},
        "trees": {method: tree_html(view) for method, view in views.items()},
        "lines": lines,
        "rationale": post.rationale and _shaded(post.rationale[: first.n_seen], max(post.rationale)),
    }


def _word_line(explanation: Explanation, view: View) -> list[tuple[float, int]]:
    pushes = explanation.word_pushes[: explanation.n_seen]
    return _shaded(pushes, view.scale_for(pushes))


def _shaded(numbers: list[float], scale: float) -> list[tuple[float, int]]:
    return [(_short(number), shade_of(number / scale)) for number in numbers]


def _short(number: float) -> float:
    return float(f"{number:.3g}")


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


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
        tables.append(Table("Skipped", ["row or post", "cause"], [list(row) for row in left_out.items()]))
    return tables
