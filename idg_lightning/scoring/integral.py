"""What a method that follows gradients reads its scores from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from idg_lightning.backends.encoding import NO_WORD, Encoded
from idg_lightning.backends.tokens import padded_rows


class TokenSums(NamedTuple):
    """By token."""

    products: np.ndarray
    squared_lengths: np.ndarray
    gradient_sizes: np.ndarray
    """The sum of |G| over the dimensions in which z is not 0."""


@dataclass
class Integral:
    """By word, with G the mean gradient and z the step from the baseline to the input."""

    products: np.ndarray
    """G · z, which is Integrated Gradients."""
    squared_lengths: np.ndarray
    """z · z."""
    error: float
    nodes: int
    tokens: TokenSums | None = None
    """Only if they were asked for, since they take each node's whole gradient."""


class Words:
    """Sums by word, for many texts at once."""

    def __init__(self, texts: Sequence[Encoded]) -> None:
        self.counts = [text.n_seen for text in texts]
        self.of_token = padded_rows([text.word_of_token for text in texts], NO_WORD)

    def sum(self, by_token: np.ndarray, texts: np.ndarray) -> np.ndarray:
        """From (rows, tokens) to (rows, words), where `texts` says whose each row is."""
        n_words = max(self.counts)
        words = self.of_token[texts]
        inside = words != NO_WORD
        places = words + n_words * np.arange(len(texts))[:, None]
        sums = np.bincount(places[inside], by_token[inside], len(texts) * n_words)
        return sums.astype(float, copy=False).reshape(len(texts), n_words)
