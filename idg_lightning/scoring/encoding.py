"""Tokens joined to words by their character offsets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from idg_lightning.models import Tokenizer
from idg_lightning.text.words import Text

NO_WORD = -1


@dataclass(frozen=True, eq=False)
class Encoded:
    """Exactly what `tokenizer(text)` gives, and which word each token belongs to."""

    text: Text
    ids: np.ndarray
    type_ids: np.ndarray | None
    word_of_token: np.ndarray
    """`NO_WORD` for the tokens that the tokenizer adds around the text."""
    n_seen: int
    """How many words the model reads before its length limit."""

    @property
    def in_word(self) -> np.ndarray:
        return self.word_of_token != NO_WORD

    @property
    def has_token(self) -> np.ndarray:
        return self.sum_by_word(np.ones(len(self.ids))) > 0

    def sum_by_word(self, per_token: np.ndarray) -> np.ndarray:
        inside = self.in_word
        return np.bincount(self.word_of_token[inside], per_token[inside], self.n_seen).astype(float)


def encode(tokenizer: Tokenizer, texts: Sequence[Text], max_length: int | None) -> list[Encoded]:
    if not texts:
        return []
    batch = tokenizer([text.string for text in texts], truncation=max_length is not None, max_length=max_length)
    encoded = []
    for text, tokens in zip(texts, batch.encodings, strict=True):
        word_ends = [end for _, end in text.spans]
        # A token of white space alone joins the next word, so that every token of the text is in one.
        words = np.searchsorted(word_ends, [start for start, _ in tokens.offsets], "right").clip(max=len(text) - 1)
        words[[sequence is None for sequence in tokens.sequence_ids]] = NO_WORD
        cut = bool(tokens.overflowing) or len(tokens.ids) == max_length
        read_to = max((end for _, end in tokens.offsets), default=0)
        n_seen = max(words.max(initial=0) + 1, np.searchsorted(word_ends, read_to, "right")) if cut else len(text)
        type_ids = np.array(tokens.type_ids, dtype=np.int64) if "token_type_ids" in batch else None
        encoded.append(Encoded(text, np.array(tokens.ids, dtype=np.int64), type_ids, words, int(n_seen)))
    return encoded
