"""A text and the positions of its words."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from idg_lightning.errors import UserError
from idg_lightning.text.sentences import split_sentences

Span = tuple[int, int]
"""A start and an exclusive end."""

MAX_CHARACTERS = 1_000_000

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
LETTER = rf"[\w--[{_UNSPACED}]]"
"""Of a script that puts spaces between its words."""
_LETTERS = f"{LETTER}+"
_MARKUP = r"\[[A-Z]+\]|</?\w{1,30}>|<\|\w{1,30}\|>"
_URL = r"https?://[!-~]*[\w/]"
_PREFIX = r"[@\#\p{Sc}]"  # of a mention, a hashtag or a price
_KEYCAP = r"[0-9]\ufe0f"  # an emoji that starts with a digit
_JOINER = r"['’\-]|\*+|(?<=\d)[.,:](?=\d)"  # as in isn't, well-known, cen**red and 3.50
_SYMBOL = r"[[\p{P}\p{S}]--[\p{Extended_Pictographic}\p{Regional_Indicator}]]"  # no emoji or flag
_GRAPHEME = r"(?=\S)\X"
_WORD = regex.compile(
    rf"""
      {_URL}
    | {_MARKUP}
    | {_PREFIX}? (?!{_KEYCAP}) {_LETTERS} (?: (?:{_JOINER}) {_LETTERS} )*
    | (?: (?!{_MARKUP}) {_SYMBOL} )+
    | {_GRAPHEME}
    """,
    regex.VERBOSE | regex.V1,
)
_PUNCTUATION = regex.compile(r"[\p{P}`]+")


@dataclass(frozen=True)
class Text:
    """A string whose words are character spans, so that no word is ever looked up by its spelling."""

    string: str
    spans: tuple[Span, ...]
    second_start: int | None = None
    """For a pair, the character at which its second text starts. A line break stands before it."""

    @classmethod
    def split(cls, string: str) -> Text:
        """Find the words of raw text. Scripts written without spaces give one word a character.

        >>> Text.split("It isn't ((( bad ))), [SEP] 🙂").words
        ('It', "isn't", '(((', 'bad', '))),', '[SEP]', '🙂')
        """
        if len(string) > MAX_CHARACTERS:
            raise UserError(f"The text is longer than the limit of {MAX_CHARACTERS:,} characters. Split it.")
        if not string.strip():
            raise UserError("The text is empty. Give at least one word.")
        if regex.search(r"\p{Surrogate}", string):
            raise UserError("The text is not valid Unicode. Save it as UTF-8.")
        return cls(string, tuple(match.span() for match in _WORD.finditer(string)))

    @classmethod
    def join(cls, words: Sequence[str]) -> Text:
        """Keep a data set's own words, with one space between them."""
        spans = []
        start = 0
        for word in words:
            spans.append((start, start + len(word)))
            start += len(word) + 1
        return cls(" ".join(words), tuple(spans))

    @classmethod
    def pair(cls, first: Text, second: Text) -> Text:
        offset = len(first.string) + 1
        second_spans = [(start + offset, end + offset) for start, end in second.spans]
        return cls(f"{first.string}\n{second.string}", (*first.spans, *second_spans), offset)

    def __len__(self) -> int:
        return len(self.spans)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self.string[start:end] for start, end in self.spans)

    def characters(self, start: int, end: int) -> Span:
        """Of these words, and what lies between them."""
        return self.spans[start][0], self.spans[end - 1][1]

    def phrase(self, start: int, end: int) -> str:
        return self.string[slice(*self.characters(start, end))]

    def part(self, start: int, end: int) -> Text:
        """These words as a text of their own."""
        offset = self.spans[start][0]
        return Text(self.phrase(start, end), tuple((a - offset, b - offset) for a, b in self.spans[start:end]))

    @property
    def is_pair(self) -> bool:
        return self.second_start is not None

    def side_characters(self) -> list[Span]:
        """Of the one text, or of each of a pair."""
        if self.second_start is None:
            return [(0, len(self.string))]
        return [(0, self.second_start - 1), (self.second_start, len(self.string))]

    def strings(self) -> tuple[str, ...]:
        return tuple(self.string[start:end] for start, end in self.side_characters())

    def sides(self) -> list[Span]:
        """The words of the one text, or of each of a pair that has any."""
        border = bisect_left(self.spans, (self.second_start or 0, 0))
        return [(start, end) for start, end in ((0, border), (border, len(self))) if start < end]

    def sentences(self) -> list[Span]:
        """Spans of words, by our own rules. spaCy and Stanza find their own."""
        return split_sentences(self.string, self.spans)


def is_punctuation(word: str) -> bool:
    return bool(_PUNCTUATION.fullmatch(word))
