"""The fewest words whose deletion changes a decision."""

from collections.abc import Sequence

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.backends.function import as_input, without_words
from idg_lightning.backends.windows import windows_of
from idg_lightning.classes import Head
from idg_lightning.edit import Edit
from idg_lightning.engine import Outcome
from idg_lightning.errors import UserError
from idg_lightning.scoring.budget import SMALLEST_COST, Budget
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.deletion import fewest_deleted
from idg_lightning.scoring.relevance import RELEVANCE_PASSES, has_relevance, relevance
from idg_lightning.scoring.searches import Search, in_rounds
from idg_lightning.text.words import Text

PASSES = 100
OFF_THE_BORDER = 1e-9
"""The size of the margin of a probability that equals its threshold."""


def require_decisions(head: Head) -> None:
    if head.regression:
        raise UserError("This model gives a score and decides nothing, so there is no decision to flip.")


def find_flips(backend: Backend, outcomes: Sequence[Outcome]) -> list[Edit | None]:
    """For texts that have probabilities. They are searched together, so that their candidates share batches.

    Each candidate is written out and read as a new text, so the model itself confirms the edit.
    """
    decisions = [_Decision(backend.head, outcome) for outcome in outcomes]
    searches = list(map(_Decision.search, decisions, _relevance(backend, decisions), strict=True))

    def answer(asked: dict[int, np.ndarray]) -> list[np.ndarray]:
        _predict(backend, [(decisions[index], mask) for index, masks in asked.items() for mask in masks])
        return [np.array([decisions[index].margin(mask) for mask in masks]) for index, masks in asked.items()]

    found = zip(decisions, in_rounds(searches, answer), strict=True)
    return [None if kept is None else decision.edit(kept) for decision, kept in found]


class _Decision:
    """On one class of one text, with the model's probabilities for the deletions tried so far."""

    def __init__(self, head: Head, outcome: Outcome) -> None:
        assert outcome.probabilities is not None and outcome.target is not None
        self.head = head
        self.encoded = outcome.encoded
        self.target = outcome.target
        self.probabilities = outcome.probabilities
        self.was_decided = self.target in head.decide(self.probabilities)
        self.by_mask = {np.ones(self.encoded.n_seen, bool).tobytes(): self.probabilities}

    def search(self, guide: np.ndarray | None) -> Search[np.ndarray | None]:
        spent = 0 if guide is None else RELEVANCE_PASSES
        smallest_cost = 1 if self.encoded.is_cut else SMALLEST_COST  # unseen words take the deleted ones' places
        budget = Budget(self.encoded, "delete", PASSES, spent, smallest_cost)
        if guide is not None and not self.was_decided:
            guide = -guide
        return fewest_deleted(guide, self.encoded.n_seen, budget)

    def margin(self, kept: np.ndarray) -> float:
        """Negative once the decision has changed. If what is left cannot be read, nothing has changed."""
        probabilities = self.by_mask.get(kept.tobytes(), self.probabilities)
        size = max(abs(self.head.margin(probabilities, self.target)), OFF_THE_BORDER)
        return size if (self.target in self.head.decide(probabilities)) == self.was_decided else -size

    def edit(self, kept: np.ndarray) -> Edit:
        text = self.encoded.text
        removed = np.flatnonzero(~kept)
        probabilities = self.by_mask[kept.tobytes()]
        return Edit(
            removed=[text.words[word] for word in removed],
            offsets=[text.spans[word] for word in removed],
            text=as_input(_strings_left(text, kept)),
            label=self.head.labels[self.target],
            probability=probabilities[self.target],
            predicted=self.head.predicted(probabilities),
        )


def _relevance(backend: Backend, decisions: Sequence[_Decision]) -> Sequence[np.ndarray | None]:
    """A long text's word takes it from its own window."""
    if not has_relevance(backend):
        return [None] * len(decisions)
    cases = [Case(window.encoded, one.target) for one in decisions for window in windows_of(one.encoded)]
    by_window = iter(relevance(backend.with_gradients("lrp"), cases, "log_odds"))
    by_text = []
    for decision in decisions:
        parts = []
        for window in windows_of(decision.encoded):
            start, end = np.subtract(window.own_words, window.words[0])
            parts.append(next(by_window).products[start:end])
        by_text.append(np.concatenate(parts))
    return by_text


def _predict(backend: Backend, candidates: Sequence[tuple[_Decision, np.ndarray]]) -> None:
    """Add the probabilities to each decision's own, for the new masks that leave something to read."""
    texts = {}
    for decision, kept in candidates:
        strings = _strings_left(decision.encoded.text, kept)
        if kept.tobytes() not in decision.by_mask and all(string.strip() for string in strings):
            sides = [Text.split(string) for string in strings]
            texts[decision, kept.tobytes()] = Text.pair(*sides) if decision.encoded.text.is_pair else sides[0]
    edited = dict(zip(texts, backend.encode(list(texts.values())), strict=True)) if texts else {}
    readable = {key: text for key, text in edited.items() if len(text.ids)}
    if not readable:
        return
    rows = backend.predict(list(readable.values())).probabilities
    for (decision, mask), row in zip(readable, rows, strict=True):
        if np.isfinite(row).all():
            decision.by_mask[mask] = row.tolist()


def _strings_left(text: Text, kept: np.ndarray) -> tuple[str, ...]:
    """Words past the model's length limit stay, and so does a pair's fixed side, which has none."""
    kept = np.pad(kept, (0, len(text) - len(kept)), constant_values=True)
    strings = []
    for string, (first, last) in zip(text.strings(), text.side_characters(), strict=True):
        words = [word for word, (start, _) in enumerate(text.spans) if first <= start < last]
        spans = tuple((text.spans[word][0] - first, text.spans[word][1] - first) for word in words)
        strings.append(without_words(Text(string, spans), kept[words].tolist()))
    return tuple(strings)
