"""`decisions.csv`: a row for each text, with its decision and highlights."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from idg_lightning.draw.view import PAIR_MARK
from idg_lightning.explanation import Explanation
from idg_lightning.report.spreadsheet import write_csv
from idg_lightning.runs.stored import StoredPost, StoredRun

SEPARATOR = " | "


def write_decisions(run: StoredRun) -> Path:
    path = run.folder / "decisions.csv"
    write_csv(path, _rows(run))
    return path


def highlights_of(explanation: Explanation) -> str:
    return SEPARATOR.join(phrase.text for phrase in explanation.highlights())


def text_of(post: StoredPost) -> str:
    """With a mark between the two texts of a pair."""
    second_start = next((one.second_start for one in post.explanations.values()), None)
    if second_start is None:
        return post.text
    return post.text[: second_start - 1] + PAIR_MARK + post.text[second_start:]


def _rows(run: StoredRun) -> Iterator[Sequence[object]]:
    """The highlights are the first method's. A text that it failed on keeps its row."""
    labels = run.head.labels
    scores = [f"{'score' if run.head.regression else 'p'}({label})" for label in labels]
    yield (
        "id",
        "text",
        "group",
        "true",
        "predicted",
        "explained",
        "highlights",
        "flips_without",
        "cut",
        "failure",
        *scores,
    )
    causes = run.left_out()
    method = next(iter(run.methods or run.settings["methods"]))
    for post in run.posts():
        true = [labels[index] for index, is_true in post.truth.items() if is_true]
        predicted = [labels[index] for index in post.decided]
        explained = "", "", ""
        if one := post.explanations.get(method):
            explained = one.label, highlights_of(one), SEPARATOR.join(one.flip.removed if one.flip else [])
        names = map(SEPARATOR.join, (post.groups, true, predicted))
        failure = causes.get(f"{method}/{post.id}", "")
        yield post.id, text_of(post), *names, *explained, int(post.is_cut), failure, *post.probabilities
