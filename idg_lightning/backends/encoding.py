"""Tokens joined to words by their character offsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from idg_lightning.text.words import Text

NO_WORD = -1

Tokenizer = Any
"""A `transformers` tokenizer that gives character offsets."""


@dataclass(frozen=True, eq=False)
class Encoded:
    """Exactly what `tokenizer(text)` gives, and which word each token belongs to."""

    text: Text
    ids: np.ndarray
    type_ids: np.ndarray | None
    word_of_token: np.ndarray
    """`NO_WORD` for the tokens that stand around the text. They are never moved, masked or scored."""
    n_seen: int
    """How many words the model reads before its length limit."""

    @property
    def is_cut(self) -> bool:
        return self.n_seen < len(self.text)

    @property
    def in_word(self) -> np.ndarray:
        return self.word_of_token != NO_WORD

    @property
    def tokens_per_word(self) -> np.ndarray:
        return self.sum_by_word(np.ones(len(self.ids)))

    @property
    def has_token(self) -> np.ndarray:
        return self.tokens_per_word > 0

    def sum_by_word(self, per_token: np.ndarray) -> np.ndarray:
        inside = self.in_word
        return np.bincount(self.word_of_token[inside], per_token[inside], self.n_seen).astype(float)


def encode(tokenizer: Tokenizer, texts: Sequence[Text], max_length: int | None) -> list[Encoded]:
    if not texts:
        return []
    batch = tokenizer([text.string for text in texts], truncation=max_length is not None, max_length=max_length)
    encoded = []
    for text, tokens in zip(texts, batch.encodings, strict=True):
        word_of_token = _word_of_token(text, tokens)
        n_seen = len(text)
        if tokens.overflowing or len(tokens.ids) == max_length:
            n_seen = _words_read(text, tokens, word_of_token)
        type_ids = np.array(tokens.type_ids, dtype=np.int64) if "token_type_ids" in batch else None
        encoded.append(Encoded(text, np.array(tokens.ids, dtype=np.int64), type_ids, word_of_token, n_seen))
    return encoded


def _word_of_token(text: Text, tokens: Any) -> np.ndarray:
    """The first word that ends after a token starts. So a token of white space alone joins the next word."""
    word_ends = [end for _, end in text.spans]
    token_starts = [start for start, _ in tokens.offsets]
    words = np.searchsorted(word_ends, token_starts, "right").clip(max=len(text) - 1)
    added_by_tokenizer = [sequence is None for sequence in tokens.sequence_ids]
    words[added_by_tokenizer] = NO_WORD
    return words


def _words_read(text: Text, tokens: Any, word_of_token: np.ndarray) -> int:
    """Those that a token starts in, and those that the last token covers whole."""
    last_character = max((end for _, end in tokens.offsets), default=0)
    covered = np.searchsorted([end for _, end in text.spans], last_character, "right")
    return int(max(word_of_token.max(initial=0) + 1, covered))
