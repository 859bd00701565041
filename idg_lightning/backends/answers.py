"""A causal language model that gives the logits of a prompt's answers, and runs the prompt's beginning once."""

from collections.abc import Sequence
from copy import copy
from inspect import signature
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from idg_lightning.backends.network import Network
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.backends.weights import Weights

VOCABULARY_CHUNK = 8192
"""Rows of a vocabulary's matrix that are widened to fp32 at a time. All at once could take gigabytes."""


def with_answer_share(logits: torch.Tensor, answer_ids: Sequence[int]) -> torch.Tensor:
    """From the vocabulary's logits: the answers' (rows, answers), then the share of all probability on them."""
    logits = logits.float()
    share = logits.softmax(1)[:, list(answer_ids)].sum(1, keepdim=True)
    return torch.cat([logits[:, list(answer_ids)], share], 1)


class AnswerNetwork(Network):
    """The output layer is computed for each row's last token alone, and except in `predict`, for the answers alone.

    What the model then does to its logits, such as Gemma's cap, it does to these.
    """

    def __init__(self, weights: Weights, dtype: torch.dtype, answer_ids: Sequence[int]) -> None:
        super().__init__(weights, dtype)
        self.answer_ids = list(answer_ids)
        self.output_layer = self.model.get_output_embeddings()
        self.layers.pop(self.output_layer, None)
        self._own_output = self.output_layer.forward
        self.output_layer.forward = self._answer_logits
        self.prefix_length = 0
        self._prefix: Any = None
        # transformers has renamed it, one architecture at a time.
        self._cache_name = "cache" if "cache" in signature(self.model.forward).parameters else "past_key_values"
        self._last_tokens = np.zeros(1, int)
        self._with_vocabulary = False

    def share_prefix(self, ids: np.ndarray) -> None:
        """From now on every row follows these tokens, whose keys and values are computed here, once."""
        tokens = TokenBatch(ids[None], ids[None], None, np.array([len(ids)]))
        self._prefix = self(tokens, self.embed(tokens.contents), use_cache=True)[self._cache_name]
        self.prefix_length = len(ids)

    def logits(self, tokens: TokenBatch, embeddings: torch.Tensor) -> torch.Tensor:
        return super().logits(tokens, embeddings)[:, 0]

    def predict(self, tokens: TokenBatch) -> torch.Tensor:
        self._with_vocabulary = True
        try:
            return with_answer_share(super().predict(tokens), self.answer_ids)
        finally:
            self._with_vocabulary = False

    def _inputs(self, tokens: TokenBatch) -> dict[str, Any]:
        self._last_tokens = tokens.lengths - 1
        inputs = super()._inputs(tokens)
        if self._prefix is not None:
            inputs["attention_mask"] = functional.pad(inputs["attention_mask"], (self.prefix_length, 0), value=1)
            inputs[self._cache_name] = _for_rows(self._prefix, len(tokens.lengths))
        return inputs

    def _answer_logits(self, states: torch.Tensor) -> torch.Tensor:
        last = states[torch.arange(len(states)), torch.from_numpy(self._last_tokens)][:, None]  # (rows, 1, dimensions)
        if type(self.output_layer) is not torch.nn.Linear:  # such as one with an adapter
            whole = self._own_output(last)
            return whole if self._with_vocabulary else whole[:, :, self.answer_ids]
        weight = self.output_layer.weight
        bias = self.output_layer.bias
        wanted: list[Any] = [self.answer_ids]
        if self._with_vocabulary:
            wanted = [slice(start, start + VOCABULARY_CHUNK) for start in range(0, len(weight), VOCABULARY_CHUNK)]
        logits = []
        with torch.autocast(self.device.type, enabled=False):
            for rows in wanted:
                logits.append(
                    functional.linear(last.float(), weight[rows].float(), None if bias is None else bias[rows].float())
                )
        return torch.cat(logits, 2)


def _for_rows(cache: Any, n_rows: int) -> Any:
    """A cache that the model may append to, while the original stays as it is. No tensor is copied."""
    expanded = copy(cache)
    expanded.layers = [copy(layer) for layer in cache.layers]
    for layer in expanded.layers:
        layer.keys = layer.keys.expand(n_rows, -1, -1, -1)
        layer.values = layer.values.expand(n_rows, -1, -1, -1)
    return expanded
