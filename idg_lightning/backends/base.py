"""The two interfaces that methods and metrics see. They know nothing of what is behind them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from idg_lightning.backends.batching import CPU_TOKEN_BUDGET, FEWEST_POSTS_AT_ONCE
from idg_lightning.backends.encoding import Encoded
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.classes import DataClasses, Head, rematch
from idg_lightning.errors import UserError
from idg_lightning.text.words import Text


class Predicted(NamedTuple):
    probabilities: np.ndarray
    """By text and class. For a regression head, its scores."""
    answer_shares: np.ndarray | None = None
    """For a prompted model: the share of all its probability that fell on the answers, by text."""


class Attention(NamedTuple):
    maps: np.ndarray
    """The mean over the heads (layers, queries, keys)."""
    read: np.ndarray
    """An equal share for each token whose last vector the head reads, and 0 for the others."""


class Backend(ABC):
    """Predicts whole texts, and texts with words removed."""

    head: Head
    removals: tuple[str, ...]
    """The ways of removing a word that this model allows, of `choices.REMOVALS`."""
    precision: str = "32"
    max_length: int | None = None
    """The tokens read of a text; None for any number."""
    positions: int | None = None
    """The most tokens that it could be told to read."""
    why_no_gradients = "a function gives only its outputs"
    posts_at_once: int = FEWEST_POSTS_AT_ONCE
    """How many a caller that streams them should hand over at a time."""

    @property
    def tokens_at_once(self) -> int:
        """How much text is best explained together."""
        return CPU_TOKEN_BUDGET

    @abstractmethod
    def encode(self, texts: Sequence[Text]) -> list[Encoded]:
        """What the model reads of each text, and which word each piece belongs to."""

    @abstractmethod
    def predict(self, texts: Sequence[Encoded]) -> Predicted:
        """The model's own probabilities, in full precision."""

    @abstractmethod
    def masked_logits(self, texts: Sequence[Encoded], masks: Sequence[np.ndarray], removal: str) -> np.ndarray:
        """The logits (all masks, classes) with only the True words of each text's masks (masks, words) kept."""

    def unknown_words(self, text: Encoded) -> list[int]:
        """The places of those that it reads as its unknown token, wholly or in part."""
        return []

    def for_data(self, data: DataClasses, positive_output: str | None = None) -> Backend:
        """The same model, with its classes matched to a data set's. This backend stays as it is."""
        matched = copy(self)
        matched.head = rematch(self.head, data, positive_output)
        return matched

    def require_removal(self, removal: str) -> None:
        if removal not in self.removals:
            raise UserError(f"removal={removal} needs a {removal} token, and this model has none. Use removal=delete.")

    def with_gradients(self, user: str) -> GradientBackend:
        """This backend, if it can give `user` what is inside the model."""
        if not isinstance(self, GradientBackend):
            raise UserError(
                f"{user} needs the model's gradients or hidden states, and {self.why_no_gradients}. "
                "Use a method that removes words, such as interaction or shap, with the parser right, spacy or stanza."
            )
        return self

    def settings(self) -> dict[str, Any]:
        """What decides how a text is read, beyond the model and its length limit."""
        return {}

    def with_full_range(self) -> Backend:
        """The same model for work that overflowed fp16. This backend, unless it computes in that format."""
        return self

    def tune(self) -> None:  # noqa: B027
        """Take now any shortcuts that otherwise wait until enough text has come to pay for them."""


class GradientBackend(Backend):
    """Also runs on word embeddings of the caller's choosing, and lets gradients flow back to them.

    `exact` asks for fp32 where the backend's `precision` is lower.
    """

    device: torch.device
    probe: Encoded
    """A short, plain sentence on which to try things out."""
    special_ids: dict[str, int]
    """Those of the pad, mask and unk tokens that the model has."""
    folder: Path
    """Where files that belong to the model would lie."""
    module: torch.nn.Module
    """What `logits_at` runs, for a library that sets hooks. It is not the caller's model."""

    @abstractmethod
    def embed(self, ids: np.ndarray) -> torch.Tensor:
        """The word embeddings (..., dimensions) of token ids."""

    @abstractmethod
    def mean_embedding(self) -> torch.Tensor:
        """The mean (dimensions,) over the vocabulary."""

    @abstractmethod
    def logits_at(self, tokens: TokenBatch, embeddings: torch.Tensor, exact: bool = False) -> torch.Tensor:
        """The logits (rows, classes) with `embeddings` (rows, tokens, dimensions) in place of the tokens' own."""

    @abstractmethod
    def logits_for_relevance(self, tokens: TokenBatch, embeddings: torch.Tensor) -> torch.Tensor:
        """As `logits_at`, with a backward pass that follows AttnLRP's rules."""

    @abstractmethod
    def why_no_relevance(self) -> str | None:
        """None if those rules cover all that the model does."""

    @abstractmethod
    def attention(self, text: Encoded) -> Attention: ...

    @abstractmethod
    def in_batches(self, lengths: np.ndarray, work: Callable[[np.ndarray], None], exact: bool = False) -> None:
        """Call `work`, with gradients on, on the indices of as many rows at a time as fit `logits_at`."""

    @abstractmethod
    def hidden_states(self, texts: Sequence[Encoded], depth: float) -> list[np.ndarray]:
        """Each text's token vectors, `depth` of the way from the embeddings (0) to the last layer (1)."""

    @abstractmethod
    def word_vectors(self, texts: Sequence[Text], depth: float) -> list[np.ndarray]:
        """The mean of `hidden_states` over each word's tokens; zero for a word with none."""

    @abstractmethod
    def first_layer_at(self, tokens: TokenBatch, embeddings: torch.Tensor) -> torch.Tensor:
        """The first layer's output (rows, tokens, dimensions) on `embeddings`."""


def describe_cut(n_cut: int, n_texts: int, backend: Backend, option: str) -> str:
    count = f"{n_cut} of {n_texts} texts {'was' if n_cut == 1 else 'were'}" if n_texts > 1 else "The text was"
    sentence = f"{count} cut at {backend.max_length} tokens; the model did not see the words past that."
    if backend.positions == backend.max_length:
        return f"{sentence} The option windows reads a text of any length."
    return (
        f"{sentence} {option} reads more"
        + (f", up to {backend.positions}" if backend.positions else "")
        + ", and windows all."
    )
