"""Explanations as a pandas DataFrame."""

from __future__ import annotations  # so that inspect.signature needs no TYPE_CHECKING import

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from idg_lightning.errors import UserError, require_choice
from idg_lightning.explanation import Explanation

if TYPE_CHECKING:
    from pandas import DataFrame

SHARED_COLUMNS = ("text_index", "id", "method", "label")
COLUMNS = {
    "word": ("position", "word", "start", "end", "score", "push", "seen"),
    "phrase": ("start", "end", "phrase", "height", "value", "score", "interaction", "push", "estimated"),
    "text": (
        "text",
        "probability",
        "predicted",
        "output",
        "answer_share",
        "n_words",
        "n_seen",
        "converged",
        "error",
        "model_calls",
        "highlights",
    ),
}


def to_frame(explanations: Explanation | Iterable[Explanation], level: str = "word") -> DataFrame:
    """A row for each `word`, `phrase` (every tree node) or `text`.

    `text_index` is the explanation's place in the list. A word's `start` and `end` count characters; a phrase's count
    words, as `Phrase` does.
    """
    from pandas import DataFrame

    require_choice("level", level, COLUMNS)
    rows_of = {"word": _word_rows, "phrase": _phrase_rows, "text": _text_rows}[level]
    rows = []
    for index, explanation in enumerate([explanations] if isinstance(explanations, Explanation) else explanations):
        if not isinstance(explanation, Explanation):
            raise UserError(f"to_frame takes explanations, and entry {index} is a {type(explanation).__name__}.")
        shared = index, explanation.id, explanation.method, explanation.label
        rows += [(*shared, *row) for row in rows_of(explanation)]
    return DataFrame(rows, columns=[*SHARED_COLUMNS, *COLUMNS[level]])


def _word_rows(e: Explanation) -> Iterator[tuple[Any, ...]]:
    for position, (word, offsets, *numbers) in enumerate(
        zip(e.words, e.offsets, e.word_scores, e.word_pushes, strict=True)
    ):
        yield position, word, *offsets, *numbers, position < e.n_seen


def _phrase_rows(e: Explanation) -> Iterator[tuple[Any, ...]]:
    for phrase, height in zip(e.phrases, e.tree.heights, strict=True):
        numbers = phrase.value, phrase.score, phrase.interaction, phrase.push
        yield phrase.start, phrase.end, phrase.text, height, *numbers, phrase.estimated


def _text_rows(e: Explanation) -> Iterator[tuple[Any, ...]]:
    yield (
        e.text,
        e.probability,
        e.predicted,
        e.output,
        e.answer_share,
        len(e.words),
        e.n_seen,
        e.converged,
        e.error,
        e.model_calls,
        [phrase.text for phrase in e.highlights()],
    )
