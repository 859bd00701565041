"""Scores that were computed elsewhere: by word, by token or by character span."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.backends.encoding import Encoded
from idg_lightning.errors import UserError
from idg_lightning.explainers.base import Attribution, Method
from idg_lightning.scoring.case import Case
from idg_lightning.text.tree import Tree

SPAN_COLUMNS = 3
"""A start, an exclusive end and a score."""


@dataclass(kw_only=True)
class GivenScores(Method):
    """Stands for a method whose word scores, by the id of each text, are known already."""

    by_window = False
    word_scores: Mapping[str | None, np.ndarray]

    def settings(self, backend: Backend) -> dict[str, Any]:
        return {"class": type(self).__name__, "hierarchical": False}

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        return [Attribution.of_words(self.word_scores[case.id], tree) for case, tree in zip(cases, trees, strict=True)]


def to_word_scores(name: str, scores: Sequence[Any], texts: Sequence[Encoded]) -> list[np.ndarray]:
    """A score for each word that the model reads. The form is the one that fits every text."""
    if len(scores) != len(texts):
        raise UserError(f"scores[{name!r}] has {len(scores)} entries for {len(texts)} texts. Give one list a text.")
    arrays = [_numbers(f"scores[{name!r}][{place}]", own) for place, own in enumerate(scores)]
    readings = {}
    first_misfit = 0
    for form, read in _FORMS.items():
        words = []
        for array, text in zip(arrays, texts, strict=True):
            if (own := read(array, text)) is None:
                break
            words.append(own[: text.n_seen])
        if len(words) == len(texts):
            readings[form] = words
        first_misfit = max(first_misfit, len(words))
    if not readings:
        raise _misfit(f"scores[{name!r}][{first_misfit}]", arrays[first_misfit], texts[first_misfit])
    (form, words), *others = readings.items()
    for other_form, other_words in others:
        if not np.allclose(np.concatenate(words), np.concatenate(other_words)):
            raise UserError(
                f"scores[{name!r}] could be by {form} or by {other_form}. Give (start, end, score) for each instead."
            )
    return words


def _numbers(where: str, scores: Any) -> np.ndarray:
    try:
        array = np.array(scores.tolist() if hasattr(scores, "tolist") else scores, float)
    except TypeError, ValueError:
        raise UserError(f"{where} is not a list of numbers, nor of (start, end, score). Give one of those.") from None
    if not np.isfinite(array).all():
        raise UserError(f"{where} holds NaN or infinity. Give 0 for a word without a score.")
    return array


def _by_word(scores: np.ndarray, text: Encoded) -> np.ndarray | None:
    return scores if scores.shape in ((len(text.text),), (text.n_seen,)) else None


def _by_piece(scores: np.ndarray, text: Encoded) -> np.ndarray | None:
    pieces = [match.span() for match in re.finditer(r"\S+", text.text.string)]
    return _by_span(np.column_stack([pieces, scores]), text) if scores.shape == (len(pieces),) else None


def _by_token(scores: np.ndarray, text: Encoded) -> np.ndarray | None:
    return text.sum_by_word(scores) if scores.shape == text.ids.shape else None


def _by_text_token(scores: np.ndarray, text: Encoded) -> np.ndarray | None:
    if scores.shape != (text.in_word.sum(),):
        return None
    by_token = np.zeros(len(text.ids))
    by_token[text.in_word] = scores
    return text.sum_by_word(by_token)


def _by_span(spans: np.ndarray, text: Encoded) -> np.ndarray | None:
    """A span's score is shared among its words, by how many of its characters each has."""
    if spans.size and spans.shape[1:] != (SPAN_COLUMNS,):
        return None
    word_starts, word_ends = np.array(text.text.spans).T
    words = np.zeros(len(text.text))
    for start, end, score in spans:
        if not 0 <= start <= end <= len(text.text.string):
            return None
        overlaps = (np.minimum(word_ends, end) - np.maximum(word_starts, start)).clip(min=0)
        words += score * overlaps / max(overlaps.sum(), 1)
    return words


_FORMS: dict[str, Callable[[np.ndarray, Encoded], np.ndarray | None]] = {
    "word": _by_word,
    "piece between spaces": _by_piece,
    "token": _by_token,
    "token of the text": _by_text_token,
    "character span": _by_span,
}


def _misfit(where: str, scores: np.ndarray, text: Encoded) -> UserError:
    return UserError(
        f"{where} has the shape {scores.shape}, for a text of {len(text.text)} words, {len(text.ids)} tokens "
        f"({text.in_word.sum()} without the special ones) and {len(text.text.string)} characters. "
        "Give every text one score a word, one a token, or (start, end, score) within its characters."
    )
