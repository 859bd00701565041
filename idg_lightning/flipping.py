"""The fewest words whose deletion changes a decision."""

from dataclasses import asdict, dataclass

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.backends.encoding import Encoded
from idg_lightning.backends.function import as_input, without_words
from idg_lightning.backends.windows import windows_of
from idg_lightning.classes import Head
from idg_lightning.errors import UserError
from idg_lightning.formats import Record
from idg_lightning.scoring.budget import SMALLEST_COST, Budget
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.deletion import fewest_deleted
from idg_lightning.scoring.relevance import RELEVANCE_PASSES, word_relevance
from idg_lightning.text.words import Span, Text

PASSES = 100
OFF_THE_BORDER = 1e-9
"""The size of the margin of a probability that equals its threshold."""


@dataclass(frozen=True)
class Edit:
    """A deletion after which the model decides otherwise on the class `label`."""

    removed: list[str]
    offsets: list[Span]
    """Each removed word's characters in the original text."""
    text: str | tuple[str, ...]
    """What is left; a tuple for a pair."""
    label: str
    probability: float
    """The model's own, of `label` on what is left."""
    predicted: list[str]

    def to_dict(self) -> Record:
        return asdict(self)


def require_decisions(head: Head) -> None:
    if head.regression:
        raise UserError("This model gives a score and decides nothing, so there is no decision to flip.")


def flip(backend: Backend, encoded: Encoded, probabilities: list[float], target: int) -> Edit | None:
    """Each candidate is written out and read as a new text, so the model itself confirms the edit."""
    head = backend.head
    was_decided = target in head.decide(probabilities)
    relevance = _relevance(backend, encoded, target)
    spent = 0 if relevance is None else RELEVANCE_PASSES
    smallest_cost = 1 if encoded.is_cut else SMALLEST_COST  # unseen words take the deleted ones' places
    budget = Budget(encoded, "delete", PASSES, spent, smallest_cost)
    guide = relevance if relevance is None or was_decided else -relevance
    predictions: dict[bytes, list[float]] = {np.ones(encoded.n_seen, bool).tobytes(): probabilities}

    def margin(mask: np.ndarray) -> float:
        """Negative once the decision has changed."""
        own = predictions.get(mask.tobytes(), probabilities)  # if what is left cannot be read, nothing has changed
        size = max(abs(head.margin(own, target)), OFF_THE_BORDER)
        return size if (target in head.decide(own)) == was_decided else -size

    search = fewest_deleted(guide, encoded.n_seen, budget)
    try:
        masks = next(search)
        while True:
            predictions |= _predict(backend, encoded, [mask for mask in masks if mask.tobytes() not in predictions])
            masks = search.send(np.array([margin(mask) for mask in masks]))
    except StopIteration as stop:
        kept = stop.value
    if kept is None:
        return None

    removed = np.flatnonzero(~kept)
    return Edit(
        removed=[encoded.text.words[word] for word in removed],
        offsets=[encoded.text.spans[word] for word in removed],
        text=as_input(_strings_left(encoded.text, kept)),
        label=head.labels[target],
        probability=predictions[kept.tobytes()][target],
        predicted=head.predicted(predictions[kept.tobytes()]),
    )


def _relevance(backend: Backend, encoded: Encoded, target: int) -> np.ndarray | None:
    """A long text's word takes it from its own window."""
    parts = []
    for window in windows_of(encoded):
        (own,) = word_relevance(backend, [Case(window.encoded, target)], "log_odds")
        if own is None:
            return None
        parts.append(own[slice(*np.subtract(window.own_words, window.words[0]))])
    return np.concatenate(parts)


def _predict(backend: Backend, encoded: Encoded, masks: list[np.ndarray]) -> dict[bytes, list[float]]:
    """By mask, for those that leave something to read."""
    texts = {}
    for mask in masks:
        strings = _strings_left(encoded.text, mask)
        if all(string.strip() for string in strings):
            sides = [Text.split(string) for string in strings]
            texts[mask.tobytes()] = Text.pair(*sides) if encoded.text.is_pair else sides[0]
    edited = dict(zip(texts, backend.encode(list(texts.values())), strict=True)) if texts else {}
    readable = {key: text for key, text in edited.items() if len(text.ids)}
    if not readable:
        return {}
    rows = backend.predict(list(readable.values())).probabilities
    return {key: row.tolist() for key, row in zip(readable, rows, strict=True) if np.isfinite(row).all()}


def _strings_left(text: Text, kept: np.ndarray) -> tuple[str, ...]:
    """Words past the model's length limit stay, and so does a pair's fixed side, which has none."""
    kept = np.pad(kept, (0, len(text) - len(kept)), constant_values=True)
    strings = []
    for string, (first, last) in zip(text.strings(), text.side_characters(), strict=True):
        words = [word for word, (start, _) in enumerate(text.spans) if first <= start < last]
        spans = tuple((text.spans[word][0] - first, text.spans[word][1] - first) for word in words)
        strings.append(without_words(Text(string, spans), kept[words].tolist()))
    return tuple(strings)
