"""A Hugging Face sequence classifier as a backend."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from idg_lightning.backends.base import Backend, GradientBackend
from idg_lightning.backends.batching import Batcher
from idg_lightning.backends.encoding import Encoded, Tokenizer, encode
from idg_lightning.backends.hardware import choose_device, choose_dtype, gradient_mode
from idg_lightning.backends.loading import NO_LIMIT, Model, token_limit
from idg_lightning.backends.network import Network, copy_weights
from idg_lightning.backends.shortcuts import Shortcuts
from idg_lightning.backends.tokens import TokenBatch, delete_words, replace_words
from idg_lightning.choices import REMOVALS
from idg_lightning.classes import Head, head_of_config
from idg_lightning.errors import UserError, require_count
from idg_lightning.text.words import Text

PROBE = Text.split("It was not bad at all.")
BATCHES_PER_ROUND = 4
"""A round of an integral has at least a few nodes for each text, so a quarter of a batch of texts fills batches."""


class HuggingFaceBackend(GradientBackend):
    """Works on copies of the weights, so the caller's model stays as it was.

    Predictions always run in fp32, so `precision` never changes a label or its probability.
    """

    def __init__(
        self,
        model: Model,
        tokenizer: Tokenizer,
        head: Head | None = None,
        precision: str | int = "auto",
        device: str | torch.device | None = None,
        max_length: int | None = None,
        token_budget: int | None = None,
    ) -> None:
        _check_tokenizer(tokenizer, max_length)
        if token_budget is not None:
            require_count("token_budget", token_budget)
        self.tokenizer = tokenizer
        self.head = head or head_of_config(model.config)
        self.folder = Path(model.name_or_path)
        self.max_length = token_limit(model, tokenizer, max_length)
        self.positions = token_limit(model, tokenizer, NO_LIMIT)
        self.probe = self.encode([PROBE])[0]

        self.device = choose_device(device)
        self.batcher = Batcher(self.device, token_budget)
        self.tokens_at_once = max(Backend.tokens_at_once, self.batcher.token_budget // BATCHES_PER_ROUND)
        dtype = choose_dtype(precision, self.device)
        self.precision = "32" if dtype == torch.float32 else "bf16"
        weights = copy_weights(model, self.device)
        self.exact = Shortcuts(Network(model, weights, torch.float32), self.probe)
        self.fast = self.exact if dtype == torch.float32 else Shortcuts(Network(model, weights, dtype), self.probe)

        self.special_ids = _special_ids(model, tokenizer)
        self.removals = tuple(name for name in REMOVALS if name == "delete" or name in self.special_ids)

    def tune(self) -> None:
        """Take now the shortcuts that otherwise wait until enough text has come to pay for them."""
        self.exact.tune()
        self.fast.tune()

    # Predicting

    def encode(self, texts: Sequence[Text]) -> list[Encoded]:
        return encode(self.tokenizer, texts, self.max_length)

    def predict(self, texts: Sequence[Encoded]) -> np.ndarray:
        logits = self._logits(TokenBatch.of(texts), exact=True)
        return self.head.probabilities(logits.double()).numpy()

    def masked_logits(self, texts: Sequence[Encoded], masks: Sequence[np.ndarray], removal: str) -> np.ndarray:
        rows = []
        for text, own_masks in zip(texts, masks, strict=True):
            if removal == "delete":
                rows.append(delete_words(text, own_masks, placeholder=self.tokenizer.eos_token_id or 0))
            else:
                rows.append(replace_words(text, own_masks, filler=self.special_ids[removal]))
        return self._logits(TokenBatch.concatenate(rows), exact=False).numpy()

    def _logits(self, tokens: TokenBatch, exact: bool) -> torch.Tensor:
        """Read back from the device once, whatever the number of batches."""
        order, logits = [], []

        def work(rows: np.ndarray) -> None:
            batch = tokens.take(rows)
            logits.append(self.logits_at(batch, self.embed(batch.contents), exact))
            order.append(rows)

        self._route(exact).count(int(tokens.lengths.sum()))
        self._run(tokens.lengths, work, exact, gradients=False)
        return torch.cat(logits).cpu()[np.argsort(np.concatenate(order))]

    # Gradients and hidden states

    def embed(self, ids: np.ndarray) -> torch.Tensor:
        return self.exact.network.embed(ids)

    def mean_embedding(self) -> torch.Tensor:
        return self._mean_embedding

    def logits_at(self, tokens: TokenBatch, embeddings: torch.Tensor, exact: bool = False) -> torch.Tensor:
        return self.head.logits(self._route(exact).network(tokens, embeddings).logits.float())

    def in_batches(self, lengths: np.ndarray, work: Callable[[np.ndarray], None], exact: bool = False) -> None:
        self._route(exact).count(int(lengths.sum()))
        self._run(lengths, work, exact, gradients=True)

    def hidden_states(self, texts: Sequence[Encoded], depth: float) -> list[np.ndarray]:
        tokens = TokenBatch.of(texts)
        states = {}

        def work(rows: np.ndarray) -> None:
            batch = tokens.take(rows)
            layers = self._layers_at(batch, self.embed(batch.contents))
            layer = layers[round(depth * (len(layers) - 1))].cpu().numpy()
            for row, vectors in zip(rows, layer, strict=True):
                states[row] = vectors[: tokens.lengths[row]]

        self._run(tokens.lengths, work, exact=True, gradients=False)
        return [states[row] for row in range(len(texts))]

    def first_layer_at(self, tokens: TokenBatch, embeddings: torch.Tensor) -> torch.Tensor:
        return self._layers_at(tokens, embeddings)[1]

    def _layers_at(self, tokens: TokenBatch, embeddings: torch.Tensor) -> Sequence[torch.Tensor]:
        with self.exact.every_token():
            return self.exact.network(tokens, embeddings, output_hidden_states=True).hidden_states

    @cached_property
    def _mean_embedding(self) -> torch.Tensor:
        with gradient_mode(self.device, False):
            return self.embed(np.arange(len(self.exact.network.table.weight))).mean(0)

    def _route(self, exact: bool) -> Shortcuts:
        return self.exact if exact else self.fast

    def _run(self, lengths: np.ndarray, work: Callable[[np.ndarray], None], exact: bool, gradients: bool) -> None:
        may_pad = lengths.min() < lengths.max() and self._route(exact).ignores_padding
        with gradient_mode(self.device, gradients):
            self.batcher.run(lengths, work, may_pad)


def _check_tokenizer(tokenizer: Tokenizer, max_length: int | None) -> None:
    if not getattr(tokenizer, "is_fast", False):
        raise UserError("The tokenizer gives no character offsets. Load it with AutoTokenizer, as a fast one.")
    if tokenizer.truncation_side != "right":
        raise UserError("The tokenizer cuts long texts on the left. Set tokenizer.truncation_side = 'right'.")
    if max_length is not None:
        require_count("max_length", max_length)
        if max_length <= tokenizer.num_special_tokens_to_add():
            raise UserError(f"max_length={max_length} leaves no room for a word. Raise it.")


def _special_ids(model: Model, tokenizer: Tokenizer) -> dict[str, int]:
    ids = {name: getattr(tokenizer, f"{name}_token_id") for name in ("pad", "mask", "unk")}
    if ids["pad"] is None:
        ids["pad"] = model.config.pad_token_id
    vocabulary = range(len(model.get_input_embeddings().weight))
    return {name: token for name, token in ids.items() if token is not None and token in vocabulary}
