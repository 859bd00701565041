"""Tokens joined to words by their character offsets."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from idg_lightning.text.words import Span, Text

NO_WORD = -1

Tokenizer = Any
"""A `transformers` tokenizer."""


class Tokens(NamedTuple):
    """A model's input, by token."""

    ids: np.ndarray
    type_ids: np.ndarray | None
    spans: np.ndarray
    """Each token's characters in the text's string (tokens, 2)."""
    in_text: np.ndarray
    """False for the tokens that stand around the text: the tokenizer's own, and a prompt's."""
    may_be_cut: bool


class Window(NamedTuple):
    """A part of a long text that the model reads at once. Both spans count the whole text's words."""

    words: Span
    own_words: Span
    """Those that lie more centrally here than in any other window."""
    encoded: Encoded


class Leftover(NamedTuple):
    """The prompt's part of a token that also holds text, such as the quote of `."`. It stays when the word goes."""

    token: int
    """Counted from the input's end, as a negative index."""
    is_after: bool
    ids: list[int]


@dataclass(frozen=True, eq=False)
class Encoded:
    """Exactly what the model's tokenizer gives, and which word each token belongs to."""

    text: Text
    """With the words that are scored. Words that share a token are one, and those of a fixed side are left out."""
    ids: np.ndarray
    type_ids: np.ndarray | None
    word_of_token: np.ndarray
    """`NO_WORD` for the tokens that stand around the text. They are never moved, masked or scored."""
    n_seen: int
    """How many words the model reads before its length limit."""
    unseen_in_first: int = 0
    """How many words at the end of a pair's first text it does not read either."""
    fixed_side_is_cut: bool = False
    windows: tuple[Window, ...] = ()
    """If there are any, the model reads these, and never `ids` at once."""
    leftovers: tuple[Leftover, ...] = ()
    fault: str | None = None
    """Why the model cannot read the text, which then has no tokens."""

    @classmethod
    def unreadable(cls, text: Text, fault: str) -> Encoded:
        nothing = np.zeros(0, np.int64)
        return cls(text, nothing, None, nothing, len(text), fault=fault)

    @property
    def is_cut(self) -> bool:
        return self.n_seen < len(self.text) or self.unseen_in_first > 0 or self.fixed_side_is_cut

    @cached_property
    def in_word(self) -> np.ndarray:
        return self.word_of_token != NO_WORD

    @cached_property
    def tokens_per_word(self) -> np.ndarray:
        return self.sum_by_word(np.ones(len(self.ids)))

    @cached_property
    def has_token(self) -> np.ndarray:
        return self.tokens_per_word > 0

    def sum_by_word(self, per_token: np.ndarray) -> np.ndarray:
        inside = self.in_word
        return np.bincount(self.word_of_token[inside], per_token[inside], self.n_seen).astype(float)

    def with_tokens(self, tokens: np.ndarray | slice) -> Encoded:
        type_ids = None if self.type_ids is None else self.type_ids[tokens]
        return replace(self, ids=self.ids[tokens], type_ids=type_ids, word_of_token=self.word_of_token[tokens])


def join_tokens_to_words(text: Text, tokens: Tokens) -> Encoded:
    text = _join_words_that_share_a_token(text, tokens.spans[tokens.in_text])
    word_of_token = np.full(len(tokens.ids), NO_WORD)
    word_ends = np.array([end for _, end in text.spans])
    words_read = []
    for (first_word, end_word), (first_character, end_character) in zip(
        text.sides(), text.side_characters(), strict=True
    ):
        starts = tokens.spans[:, 0]
        own = tokens.in_text & (first_character <= starts) & (starts <= end_character)
        # The first word that ends after the token starts. So a token of white space alone joins the next word.
        word_of_token[own] = np.searchsorted(word_ends, starts[own], "right").clip(max=end_word - 1)
        with_token = word_of_token[own].max(initial=first_word) + 1
        words_read.append(int(with_token) if tokens.may_be_cut else end_word)
    unseen_in_first = text.sides()[0][1] - words_read[0] if text.is_pair else 0
    return Encoded(text, tokens.ids, tokens.type_ids, word_of_token, words_read[-1], unseen_in_first)


def hold_fixed(encoded: Encoded, side: str) -> Encoded:
    """The `first` or `second` text of a pair stays in the input as it is, and has no words."""
    if not encoded.text.is_pair or encoded.fault:
        return encoded
    first, second = encoded.text.sides()
    seen = {first: first[1] - encoded.unseen_in_first, second: encoded.n_seen}
    free, fixed = (second, first) if side == "first" else (first, second)
    start, end = free
    is_free = (start <= encoded.word_of_token) & (encoded.word_of_token < end)
    return Encoded(
        replace(encoded.text, spans=encoded.text.spans[start:end]),
        encoded.ids,
        encoded.type_ids,
        np.where(is_free, encoded.word_of_token - start, NO_WORD),
        seen[free] - start,
        fixed_side_is_cut=seen[fixed] < fixed[1],
        leftovers=encoded.leftovers,
    )


def _join_words_that_share_a_token(text: Text, token_spans: np.ndarray) -> Text:
    """The model cannot tell them apart, so no phrase may end between them. In Chinese, most tokens join some."""
    word_starts, word_ends = np.array(list(zip(*text.spans, strict=True)))
    first_words = np.searchsorted(word_ends, token_spans[:, 0], "right")
    last_words = np.searchsorted(word_starts, token_spans[:, 1], "left") - 1
    covers_several = first_words < last_words
    if not covers_several.any():
        return text
    starts_a_word = np.ones(len(text), bool)
    for first, last in zip(first_words[covers_several], last_words[covers_several], strict=True):
        starts_a_word[first + 1 : last + 1] = False
    ends_a_word = np.append(starts_a_word[1:], True)
    spans = zip(word_starts[starts_a_word].tolist(), word_ends[ends_a_word].tolist(), strict=True)
    return replace(text, spans=tuple(spans))
