"""A text and the positions of its words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from idg_lightning.errors import UserError

Span = tuple[int, int]
"""A start and an exclusive end."""

MAX_CHARACTERS = 1_000_000

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"[\w--[{_UNSPACED}]]+"
_MARKUP = r"\[[A-Z]+\]|</?\w{1,30}>|<\|\w{1,30}\|>"
_WORD = regex.compile(
    rf"""
      https?://[!-~]*[\w/]
    | {_MARKUP}
    | [@\#\p{{Sc}}]?(?![0-9]\ufe0f){_LETTERS}(?:(?:['’\-]|\*+|(?<=\d)[.,:](?=\d)){_LETTERS})*
    | (?:(?!{_MARKUP})[[\p{{P}}\p{{S}}]--[\p{{Extended_Pictographic}}\p{{Regional_Indicator}}]])+
    | (?=\S)\X
    """,
    regex.VERBOSE | regex.V1,
)
_SENTENCE_END = regex.compile(r"[\p{P}]*[\p{Sentence_Terminal}…][\p{P}]*")
_CLOSER = regex.compile(r"[\p{Pe}\p{Pf}]+|''")
_PUNCTUATION = regex.compile(r"[\p{P}`]+")


@dataclass(frozen=True)
class Text:
    """A string whose words are character spans, so that no word is ever looked up by its spelling."""

    string: str
    spans: tuple[Span, ...]

    @classmethod
    def split(cls, string: str) -> "Text":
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
    def join(cls, words: Sequence[str]) -> "Text":
        """Keep a data set's own words, with one space between them."""
        spans, start = [], 0
        for word in words:
            spans.append((start, start + len(word)))
            start += len(word) + 1
        return cls(" ".join(words), tuple(spans))

    def __len__(self) -> int:
        return len(self.spans)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self.string[start:end] for start, end in self.spans)

    def phrase(self, start: int, end: int) -> str:
        return self.string[self.spans[start][0] : self.spans[end - 1][1]]

    def first(self, n_words: int) -> "Text":
        return Text(self.string[: self.spans[n_words - 1][1]], self.spans[:n_words])

    def sentences(self) -> list[Span]:
        """Spans of words that end at closing punctuation or a line break."""
        sentences, start, closed = [], 0, False
        for index, word in enumerate(self.words):
            trailing = _SENTENCE_END.fullmatch(word) or _CLOSER.fullmatch(word)
            gap = self.string[self.spans[index - 1][1] : self.spans[index][0]] if index else ""
            if "\n" in gap or (closed and not trailing):
                sentences.append((start, index))
                start = index
            closed = bool(_SENTENCE_END.fullmatch(word) or (closed and trailing))
        return [*sentences, (start, len(self))]


def is_punctuation(word: str) -> bool:
    return bool(_PUNCTUATION.fullmatch(word))
