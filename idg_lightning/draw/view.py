"""What every picture of one explanation shows: a summary, the text with its words shaded, and the tree's cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from idg_lightning.draw.colours import FULL_COLOUR, shade_of
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span, Text

UNITS = {"log_odds": "log-odds", "logit": "logits", "probability": "probability", "score": "the model's units"}
ESTIMATE_MARK = "≈"
PAIR_MARK = " ‖ "
WORDS_IN_A_NOTE = 8
CHARACTERS_IN_A_NOTE = 60


class Word(NamedTuple):
    text: str
    before: str
    """What lies between it and the word before."""
    number: str
    shade: int
    highlight: int | None
    """The rank of the highlight that it is in."""
    is_seen: bool
    is_unknown: bool


class Cell(NamedTuple):
    """The words `start:end`, over the levels `bottom:top`, with the words at level 0."""

    start: int
    end: int
    bottom: int
    top: int
    text: str
    number: str
    remark: str
    """The phrase's interaction, or its IDG value; empty if it has neither."""
    shade: int


@dataclass(frozen=True)
class View:
    """The sequences are by node, but for `word_pushes`."""

    text: Text
    tree: Tree
    label: str
    summary: str
    source: str
    """The method, and any doubt about its result."""
    word_pushes: Sequence[float]
    highlights: Sequence[Span]
    pushes: Sequence[float]
    output: str | None
    """What the pushes are changes of. None if they have no unit: colour then follows the largest."""
    has_phrases: bool = True
    are_sums: bool = False
    """Whether a phrase's push is only that of its words together."""
    interactions: Sequence[float] | None = None
    values: Sequence[float] | None = None
    unseen_in_first: int = 0
    unknown_words: Sequence[int] = ()
    estimated: frozenset[int] = frozenset()

    # The text

    @cached_property
    def words(self) -> list[Word]:
        scale = self.word_scale
        decimals = decimals_for(max(map(abs, self.word_pushes)))
        highlight_of = {word: rank for rank, span in enumerate(self.highlights) for word in range(*span)}
        unseen = set(self._unseen)
        unknown = set(self.unknown_words)
        words = []
        last_end = 0
        for index, ((start, end), push) in enumerate(zip(self.text.spans, self.word_pushes, strict=True)):
            word = self.text.string[start:end]
            before = self._between(last_end, start)
            marks = highlight_of.get(index), index not in unseen, index in unknown
            words.append(Word(word, before, signed(push, decimals), shade_of(push / scale), *marks))
            last_end = end
        return words

    @property
    def after_words(self) -> str:
        return self._between(self.text.spans[-1][1], len(self.text.string)).rstrip()

    @property
    def word_scale(self) -> float:
        """The push that gets full colour in the text."""
        return self._scale_for(self.word_pushes)

    def _between(self, start: int, end: int) -> str:
        """These characters, with a mark where the second text of a pair starts."""
        second = self.text.second_start
        if second is None or not start < second <= end:
            return self.text.string[start:end]
        return f"{self.text.string[start:second]}{PAIR_MARK.lstrip()}{self.text.string[second:end]}"

    # The tree

    @cached_property
    def cells(self) -> list[Cell]:
        """A node sits at its height and reaches up to its parent."""
        heights = self.tree.heights
        scale = self.tree_scale
        decimals = decimals_for(max(map(abs, self.pushes)))
        cells = []
        for node, (start, end) in enumerate(self.tree.spans):
            bottom = heights[node] - 1
            top = heights[self.tree.parents[node]] - 1 if node else heights[0]
            remark = ""
            if node in self.estimated:
                remark = ESTIMATE_MARK
            elif self.interactions is not None and bottom:
                remark = f"Δ{signed(self.interactions[node], decimals)}"
            elif self.values is not None:
                remark = f"{self.values[node]:.0%}"
            push = self.pushes[node]
            phrase = self._phrase(start, end)
            cells.append(Cell(start, end, bottom, top, phrase, signed(push, decimals), remark, shade_of(push / scale)))
        return cells

    @property
    def tree_scale(self) -> float:
        return self._scale_for(self.pushes)

    def _scale_for(self, pushes: Sequence[float]) -> float:
        return max(*map(abs, pushes), FULL_COLOUR.get(self.output or "", 0)) or 1.0

    def _phrase(self, start: int, end: int) -> str:
        """With a mark between the two texts of a pair."""
        if not self.text.is_pair:
            return self.text.phrase(start, end)
        sides = [(max(a, start), min(b, end)) for a, b in self.text.sides()]
        return PAIR_MARK.join(self.text.phrase(a, b) for a, b in sides if a < b)

    # What things mean

    @property
    def quantity(self) -> str:
        return f"push in {UNITS[self.output]}" if self.output in UNITS else "score"

    @property
    def word_key(self) -> str:
        setting = "" if self.interactions is None else ", in context: beside the other words"
        return f"Shading: each word's {self.quantity}{setting}"

    @property
    def tree_key(self) -> str:
        setting = ", the sum of its words'" if self.are_sums else ""
        if self.interactions is not None:
            setting = ", alone: with the rest of the text removed"
        parts = [f"Numbers: each phrase's {self.quantity}{setting}"]
        if self.interactions is not None:
            parts.append("Δ: what it adds beyond its parts")
        if self.estimated:
            parts.append(f"{ESTIMATE_MARK}: estimated, not measured")
        if self.values is not None:
            parts.append("%: its IDG value, a share of all the evidence")
        return " · ".join(parts)

    @property
    def notes(self) -> list[str]:
        """On what the model did not read as typed."""
        notes = []
        if self.text.is_pair and len(self.text.sides()) == 1:
            first, second = self.text.strings()
            notes.append(
                f"Held fixed: {_first_words((second if self.text.spans[0][0] < len(first) else first).split())}"
            )
        if unseen := [self.text.words[index] for index in self._unseen]:
            notes.append(f"Not seen by the model ({len(unseen)} words): {_first_words(unseen)}")
        if unknown := [self.text.words[index] for index in self.unknown_words]:
            notes.append(f"Read as the unknown token, wholly or in part: {_first_words(unknown)}")
        return notes

    @property
    def _unseen(self) -> list[int]:
        first_end = self.text.sides()[0][1]
        return [*range(first_end - self.unseen_in_first, first_end), *range(self.tree.n_words, len(self.text))]


def _first_words(words: Sequence[str]) -> str:
    shown = " ".join(words[:WORDS_IN_A_NOTE])
    is_whole = len(words) <= WORDS_IN_A_NOTE and len(shown) <= CHARACTERS_IN_A_NOTE
    return shown if is_whole else f"{shown[:CHARACTERS_IN_A_NOTE]} …"


def decimals_for(largest: float) -> int:
    """Enough for two or three digits of the largest number."""
    for decimals, from_size in ((1, 20), (2, 0.1), (3, 0.01)):
        if largest >= from_size:
            return decimals
    return 4


def signed(number: float, decimals: int) -> str:
    """
    >>> signed(0.256, 2), signed(0, 2)
    ('+0.26', '0')
    """
    return f"{number:+.{decimals}f}" if number else "0"
