"""A Hugging Face sequence classifier, or a prompted language model, as a backend that gives gradients."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from idg_lightning.backends.answers import VOCABULARY_CHUNK, AnswerNetwork
from idg_lightning.backends.attention import read_attention
from idg_lightning.backends.base import Attention, GradientBackend
from idg_lightning.backends.encoding import Encoded
from idg_lightning.backends.hardware import HALF_DTYPES, gradient_mode, half_precisions
from idg_lightning.backends.inputs import attention_depends_on_length, positions_depend_on_length
from idg_lightning.backends.loading import quietly
from idg_lightning.backends.network import CannotSubstitute, Network
from idg_lightning.backends.plain import PlainBackend
from idg_lightning.backends.relevance_rules import with_relevance_rules
from idg_lightning.backends.shortcuts import Shortcuts
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.backends.transformer import TransformerBackend
from idg_lightning.backends.weights import Weights
from idg_lightning.backends.windows import windows_of
from idg_lightning.choices import REMOVALS
from idg_lightning.errors import UserError, first_line
from idg_lightning.text.rewording import new_places
from idg_lightning.text.words import Text

PREFIX_MARGIN = 2
"""Tokens before the text that are not shared, since a text's first characters may join them."""
FULL_PRECISION_TOLERANCE = 1e-3
HALF_PRECISION_TOLERANCE = 0.2
"""How far rounding may move a logit from the plain pass's, as a share of 1 + the largest."""


class HuggingFaceBackend(TransformerBackend, GradientBackend):
    """Reroutes a model of its own, so the caller's stays as it was, and checks it against `plain` on a probe.

    Predictions always run in fp32, so `precision` never changes a label or its probability.

    Raises:
        CannotSubstitute: if the model's output does not follow from the word embeddings that it is given.
    """

    def __init__(self, weights: Weights, plain: PlainBackend) -> None:
        super().__init__(weights.model, plain.tokenizer, plain.head, plain.options, weights.device)
        self.weights = weights
        self.folder = Path(weights.model.name_or_path)
        self.removals = tuple(name for name in REMOVALS if name == "delete" or name in self.special_ids)
        self._expected = plain.outputs(_probe_rows(self.probe))
        if not weights.can_widen():
            raise CannotSubstitute("most of its half-precision weights lie outside linear layers; load it in fp32")

        self.exact = self._checked_route(torch.float32)
        self.fast = self.exact
        for name in half_precisions(self.options.precision, self.device, weights.model.dtype):
            try:
                self.fast = self._checked_route(HALF_DTYPES[name])
                self.precision = name
                break
            except CannotSubstitute as error:
                if self.options.precision != "auto":
                    raise UserError(f"This model cannot run in {name}, because {error}. Use precision=32.") from error
        if self.prompt and not positions_depend_on_length(weights.model):
            self._share_prefix(self.prompt.encode(self.probe_text, None))
        self.module = self.fast.network.model

    def tune(self) -> None:
        self.exact.tune()
        self.fast.tune()

    def with_full_range(self) -> HuggingFaceBackend:
        if self.precision != "fp16":
            return self
        wide = copy(self)
        wide.fast = self.exact
        wide.module = self.exact.network.model
        wide.precision = "32"
        return wide

    # Gradients and hidden states

    def embed(self, ids: np.ndarray) -> torch.Tensor:
        return self.exact.network.embed(ids)

    def mean_embedding(self) -> torch.Tensor:
        return self._mean_embedding

    def logits_at(self, tokens: TokenBatch, embeddings: torch.Tensor, exact: bool = False) -> torch.Tensor:
        return self.head.logits(self._route(exact).network.logits(tokens, embeddings))

    def logits_for_relevance(self, tokens: TokenBatch, embeddings: torch.Tensor) -> torch.Tensor:
        return self.head.logits(with_relevance_rules(lambda: self.fast.network.logits(tokens, embeddings)))

    def why_no_relevance(self) -> str | None:
        return self._why_no_relevance

    def attention(self, text: Encoded) -> Attention:
        with self.exact.every_token(), gradient_mode(self.device, True), quietly():
            attention = read_attention(self.exact.network, TokenBatch.of([text]))
        if attention is None:
            name = type(self.module).__name__
            raise UserError(f"{name} does not give a whole attention map for each layer. Use another method.")
        return attention

    def in_batches(self, lengths: np.ndarray, work: Callable[[np.ndarray], None], exact: bool = False) -> None:
        may_pad = self._prepare(lengths, exact)
        with gradient_mode(self.device, True):
            self.batcher.run(lengths, work, may_pad)

    def hidden_states(self, texts: Sequence[Encoded], depth: float) -> list[np.ndarray]:
        tokens = TokenBatch.of(texts)
        states = {}

        def work(rows: np.ndarray) -> None:
            batch = tokens.take(rows)
            layers = self._layers_at(batch, self.embed(batch.contents))
            layer = layers[round(depth * (len(layers) - 1))].float().cpu().numpy()
            for row, vectors in zip(rows, layer, strict=True):
                states[row] = vectors[: tokens.lengths[row]]

        may_pad = self._may_pad(tokens.lengths, exact=True)
        with gradient_mode(self.device, False):
            self.batcher.run(tokens.lengths, work, may_pad)
        return [states[row] for row in range(len(texts))]

    def word_vectors(self, texts: Sequence[Text], depth: float) -> list[np.ndarray]:
        encoded = self._encode(texts)
        states = iter(self.hidden_states([window.encoded for text in encoded for window in windows_of(text)], depth))
        vectors = []
        for text, own in zip(texts, encoded, strict=True):
            by_window = []
            for window in windows_of(own):
                start, end = np.subtract(window.own_words, window.words[0])
                by_window.append(_mean_by_word(window.encoded, next(states))[start:end])
            by_word = np.pad(np.concatenate(by_window), [(0, len(own.text) - own.n_seen), (0, 0)])
            vectors.append(by_word[new_places(text, own.text)])
        return vectors

    def first_layer_at(self, tokens: TokenBatch, embeddings: torch.Tensor) -> torch.Tensor:
        return self._layers_at(tokens, embeddings)[1]

    def _layers_at(self, tokens: TokenBatch, embeddings: torch.Tensor) -> list[torch.Tensor]:
        """Those with a vector for each token, which a model that pools on its way up lacks further on."""
        with self.exact.every_token():
            layers = self.exact.network(tokens, embeddings, output_hidden_states=True).hidden_states or [embeddings] * 2
        width = embeddings.shape[1]
        return [layer[:, :width] for layer in layers if layer.ndim == embeddings.ndim and layer.shape[1] >= width]

    @cached_property
    def _why_no_relevance(self) -> str | None:
        tokens = TokenBatch.of([self.probe])
        try:
            with gradient_mode(self.device, True):
                self.logits_for_relevance(tokens, self.embed(tokens.contents).requires_grad_())
        except UserError as error:
            return str(error)
        return None

    @cached_property
    def _mean_embedding(self) -> torch.Tensor:
        ids = np.arange(len(self.exact.network.table.weight))
        with gradient_mode(self.device, False):
            sums = [self.embed(ids[start : start + VOCABULARY_CHUNK]).sum(0) for start in ids[::VOCABULARY_CHUNK]]
            return torch.stack(sums).sum(0) / len(ids)

    # Running rows

    def _predict_rows(self, tokens: TokenBatch) -> torch.Tensor:
        return self.exact.network.predict(tokens)

    def _run_rows(self, tokens: TokenBatch) -> torch.Tensor:
        return self.fast.network.logits(tokens, self.embed(tokens.contents))

    def _prepare(self, lengths: np.ndarray, exact: bool) -> bool:
        if exact and self.weights.have_changed:
            raise UserError("The model's weights have changed since this explainer was made. Make a new one.")
        self._route(exact).count(int(lengths.sum()))
        return self._may_pad(lengths, exact)

    def _may_pad(self, lengths: np.ndarray, exact: bool) -> bool:
        return bool(lengths.min() < lengths.max()) and self._route(exact).ignores_padding

    def _route(self, exact: bool) -> Shortcuts:
        return self.exact if exact else self.fast

    # Checks against the plain pass

    def _checked_route(self, dtype: torch.dtype, shared_prefix: np.ndarray | None = None) -> Shortcuts:
        if dtype != torch.float32 and attention_depends_on_length(self.weights.model):
            raise CannotSubstitute("its sparse attention needs fp32")
        skipped = slice(0 if shared_prefix is None else len(shared_prefix), None)
        probe = self.probe.with_tokens(skipped)
        tokens = _probe_rows(probe)
        try:
            network = (
                AnswerNetwork(self.weights, dtype, self.prompt.answer_ids)
                if self.prompt
                else Network(self.weights, dtype)
            )
            if isinstance(network, AnswerNetwork) and shared_prefix is not None:
                with gradient_mode(self.device, False):
                    network.share_prefix(shared_prefix)
            with gradient_mode(self.device, True):
                embeddings = network.embed(tokens.contents).requires_grad_()
                logits = network.logits(tokens, embeddings)
                (gradients,) = torch.autograd.grad(logits[:, 0].sum(), embeddings)  # the backward pass must run too
        except CannotSubstitute, torch.OutOfMemoryError:
            raise
        except Exception as error:  # each architecture raises its own
            raise CannotSubstitute(
                f"it fails on substituted embeddings ({first_line(error.__cause__ or error)})"
            ) from error
        if dtype == torch.float16 and not (logits.isfinite().all() and gradients.isfinite().all()):
            raise CannotSubstitute("its numbers are too large for that format")
        in_full_precision = dtype == self.weights.model.dtype == torch.float32
        tolerance = FULL_PRECISION_TOLERANCE if in_full_precision else HALF_PRECISION_TOLERANCE
        if (logits - self._expected).abs().max() > tolerance * (1 + self._expected.abs().max()):
            raise CannotSubstitute("its output does not follow from its word embeddings alone")
        return Shortcuts(network, probe)

    def _share_prefix(self, whole: Encoded) -> None:
        """Where the model's cache is of another kind, or gives other logits, every row runs whole."""
        prefix = whole.ids[: max(int(whole.in_word.argmax()) - PREFIX_MARGIN, 0)]
        if not len(prefix):
            return
        with suppress(CannotSubstitute):
            exact = self._checked_route(torch.float32, prefix)
            self.fast = exact if self.fast is self.exact else self._checked_route(self.fast.network.dtype, prefix)
            self.exact = exact
            self.shared_prefix = prefix
            self.probe = self._encode([self.probe_text])[0]


def _probe_rows(probe: Encoded) -> TokenBatch:
    """The probe, and it with another token's embedding in one place, where a model that reads ids too would differ."""
    tokens = TokenBatch.of([probe, probe])
    first, last = np.flatnonzero(probe.in_word)[[0, -1]]
    contents = tokens.contents.copy()
    contents[1, last] = contents[1, first]
    return replace(tokens, contents=contents)


def _mean_by_word(text: Encoded, by_token: np.ndarray) -> np.ndarray:
    """Zero for a word with no token."""
    sums = np.zeros((text.n_seen, by_token.shape[1]), by_token.dtype)
    np.add.at(sums, text.word_of_token[text.in_word], by_token[text.in_word])
    return sums / text.tokens_per_word.clip(min=1)[:, None]
