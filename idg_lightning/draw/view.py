"""What every picture of one explanation shows: the depth-balanced tree as coloured cells, under a headline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import copysign, sqrt
from typing import NamedTuple

from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Text

FOR = (202, 78, 22)
AGAINST = (24, 104, 176)
NEUTRAL = (245, 245, 243)
SHADES = 40
"""On each side of neutral."""
WHITE_INK_FROM = 0.78
"""The strength of fill from which white reads better than black."""

FULL_COLOUR = {"log_odds": 5.0, "logit": 5.0, "probability": 0.5}
"""The push that takes a model from undecided to sure. Smaller pushes stay pale, whatever the text's largest is."""
UNITS = {"log_odds": "log-odds", "logit": "logits", "probability": "probability", "score": "the model's units"}

ESTIMATE_MARK = "≈"
PAIR_MARK = " ‖ "
UNSEEN_WORDS_SHOWN = 8
UNSEEN_CHARACTERS_SHOWN = 60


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
    fill: str
    ink: str


@dataclass(frozen=True)
class View:
    """The sequences are by node."""

    text: Text
    tree: Tree
    label: str
    headline: str
    pushes: Sequence[float]
    output: str | None
    """What the pushes are changes of. None if they have no unit: colour then follows the largest."""
    interactions: Sequence[float] | None = None
    values: Sequence[float] | None = None
    unseen_in_first: int = 0
    estimated: frozenset[int] = frozenset()

    def scale_for(self, pushes: Sequence[float]) -> float:
        """The push that gets full colour among these."""
        largest = max(map(abs, pushes))
        return max(largest, FULL_COLOUR.get(self.output or "", 0)) or 1.0

    @property
    def seen_words(self) -> Sequence[str]:
        return self.text.words[: self.tree.n_words]

    @property
    def fixed_note(self) -> str:
        """The side of a pair that has no words."""
        if not self.text.is_pair or len(self.text.sides()) > 1:
            return ""
        first, second = self.text.strings()
        fixed = second if self.text.spans[0][0] < len(first) else first
        return f"Held fixed: {fixed[:UNSEEN_CHARACTERS_SHOWN]}{' …' if len(fixed) > UNSEEN_CHARACTERS_SHOWN else ''}"

    @property
    def note(self) -> str:
        return " · ".join(filter(None, (self.fixed_note, self.unseen_note)))

    @cached_property
    def cells(self) -> list[Cell]:
        """A node sits at its height and reaches up to its parent."""
        heights = self.tree.heights
        scale = self.scale_for(self.pushes)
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
            fill, ink = colours(push / scale)
            cells.append(
                Cell(start, end, bottom, top, self._phrase(start, end), signed(push, decimals), remark, fill, ink)
            )
        return cells

    def _phrase(self, start: int, end: int) -> str:
        """With a mark between the two texts of a pair."""
        sides = [(max(a, start), min(b, end)) for a, b in self.text.sides()]
        return PAIR_MARK.join(self.text.phrase(a, b) for a, b in sides if a < b)

    @property
    def key(self) -> str:
        """What the numbers are."""
        parts = [f"push in {UNITS[self.output]}"] if self.output in UNITS else []
        if self.interactions is not None:
            parts.append("Δ beyond its parts")
        if self.estimated:
            parts.append(f"{ESTIMATE_MARK} estimated")
        if self.values is not None:
            parts.append("% IDG value")
        return " · ".join(parts)

    @property
    def unseen_note(self) -> str:
        first_end = self.text.sides()[0][1]
        unseen = self.text.words[first_end - self.unseen_in_first : first_end] + self.text.words[self.tree.n_words :]
        if not unseen:
            return ""
        first_words = " ".join(unseen[:UNSEEN_WORDS_SHOWN])[:UNSEEN_CHARACTERS_SHOWN]
        more = " …" if len(unseen) > UNSEEN_WORDS_SHOWN else ""
        return f"Not seen by the model ({len(unseen)} words): {first_words}{more}"


def shade_of(share: float) -> int:
    """From -SHADES to SHADES, for a share of the full-colour push. The square root keeps small pushes visible."""
    return round(copysign(sqrt(min(abs(share), 1)), share) * SHADES)


def colours(share: float) -> tuple[str, str]:
    return fill_and_ink(shade_of(share))


@lru_cache
def fill_and_ink(shade: int) -> tuple[str, str]:
    strength = abs(shade) / SHADES
    full = FOR if shade > 0 else AGAINST
    channels = [round(pale + (strong - pale) * strength) for pale, strong in zip(NEUTRAL, full, strict=True)]
    return f"#{bytes(channels).hex()}", "#ffffff" if strength > WHITE_INK_FROM else "#1a1a1a"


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
