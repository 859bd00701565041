"""What the backends of transformers models share: from texts to rows of tokens, and from rows back to texts."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from idg_lightning.backends.base import Backend, Predicted
from idg_lightning.backends.batching import Batcher, posts_at_once
from idg_lightning.backends.encoding import Encoded, Tokenizer, hold_fixed
from idg_lightning.backends.hardware import gradient_mode
from idg_lightning.backends.loading import NO_LIMIT, Model, token_limit
from idg_lightning.backends.options import ModelOptions
from idg_lightning.backends.prompt import PromptEncoder
from idg_lightning.backends.removal import masked_rows
from idg_lightning.backends.tokenizing import encode
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.backends.windows import windows_of, with_windows
from idg_lightning.classes import Head, choose_pooling, pool
from idg_lightning.errors import UserError
from idg_lightning.text.words import Text

PROBE = Text.split("It was not bad at all.")
BATCHES_AT_ONCE = 4
"""Of text that goes through the rounds together. Less would leave the last rounds' batches nearly empty."""
ROWS_AT_ONCE = 2**22
"""In tokens. Masked rows are built for this much at a time."""


class TransformerBackend(Backend):
    def __init__(
        self, model: Model, tokenizer: Tokenizer, head: Head, options: ModelOptions, device: torch.device
    ) -> None:
        _check_tokenizer(tokenizer, options.max_length)
        self.tokenizer = tokenizer
        self.head = head
        self.options = options
        self.device = device
        self.max_length = token_limit(model, tokenizer, options.max_length)
        self.positions = token_limit(model, tokenizer, NO_LIMIT)
        self.batcher = Batcher(device, options.token_budget)
        self.posts_at_once = posts_at_once(device.type, model.num_parameters())
        self.special_ids = _special_ids(model, tokenizer)
        prompt = options.make_prompt()
        self.prompt = PromptEncoder(prompt, tokenizer) if prompt else None
        if prompt:
            self.special_ids.pop("pad", None)  # a chat model's is its end of turn, and no blank
        self.shared_prefix = np.zeros(0, np.int64)
        """The tokens that every input begins with, and that `encode` leaves out because they have been run."""
        self.probe_text = Text.pair(PROBE, PROBE) if prompt and prompt.takes_pairs else PROBE
        self.probe = self._encode([self.probe_text])[0]
        if self.probe.fault:
            raise UserError(f"Not even a short text can be read: {self.probe.fault}.")

    @property
    def tokens_at_once(self) -> int:
        return BATCHES_AT_ONCE * self.batcher.token_budget

    def settings(self) -> dict[str, Any]:
        settings = self.prompt.settings() if self.prompt else {}
        if self.options.windows:
            settings["windows"] = choose_pooling(self.head, self.options.windows)
        if self.options.fixed:
            settings["fixed"] = self.options.fixed
        return settings

    def encode(self, texts: Sequence[Text]) -> list[Encoded]:
        if self.prompt and any(text.is_pair != self.prompt.prompt.takes_pairs for text in texts):
            raise UserError("A pair of texts needs {text_pair} in the prompt, and that slot needs a pair. Give both.")
        return self._encode(texts)

    def unknown_words(self, text: Encoded) -> list[int]:
        unknown = self.special_ids.get("unk")
        if unknown is None or unknown == self.tokenizer.eos_token_id:  # GPT-2 only borrows the name
            return []
        return sorted(set(text.word_of_token[text.in_word & (text.ids == unknown)].tolist()))

    def predict(self, texts: Sequence[Encoded]) -> Predicted:
        windows = [window.encoded for text in texts for window in windows_of(text)]
        outputs = self._in_batches(TokenBatch.of(windows), self._predict_rows, exact=True).double()
        n_outputs = len(self.head.outputs)
        if len(windows) == len(texts):
            logits = self.head.logits(outputs[:, :n_outputs])
            shares = outputs[:, n_outputs:]
        else:
            by_text = outputs.split([len(windows_of(text)) for text in texts])
            logits = torch.cat([self._pooled(own[:, None, :n_outputs]) for own in by_text])
            shares = torch.stack([own[:, n_outputs:].mean(0) for own in by_text])
        return Predicted(self.head.probabilities(logits).numpy(), shares[:, 0].numpy() if self.prompt else None)

    def masked_logits(self, texts: Sequence[Encoded], masks: Sequence[np.ndarray], removal: str) -> np.ndarray:
        if not any(text.windows for text in texts):
            return self.head.logits(self._masked_outputs(texts, masks, removal)).numpy()
        windows = []
        window_masks = []
        row_of_mask = []  # for each text, an array (windows, masks)
        n_rows = 0
        for text, own_masks in zip(texts, masks, strict=True):
            by_window = []
            for window in windows_of(text):  # most masks leave most windows as they are
                distinct, row_of_own = np.unique(own_masks[:, slice(*window.words)], axis=0, return_inverse=True)
                windows.append(window.encoded)
                window_masks.append(distinct)
                by_window.append(n_rows + row_of_own)
                n_rows += len(distinct)
            row_of_mask.append(torch.from_numpy(np.array(by_window)))
        outputs = self._masked_outputs(windows, window_masks, removal)
        return torch.cat([self._pooled(outputs[own]) for own in row_of_mask]).numpy()

    @abstractmethod
    def _predict_rows(self, tokens: TokenBatch) -> torch.Tensor:
        """The model's outputs (rows, outputs) in full precision; for a prompt, then the answers' share."""

    @abstractmethod
    def _run_rows(self, tokens: TokenBatch) -> torch.Tensor:
        """The model's outputs (rows, outputs) in the backend's precision."""

    @abstractmethod
    def _prepare(self, lengths: np.ndarray, exact: bool) -> bool:
        """Called before rows of these lengths run. Says whether they may be padded to one length."""

    def _encode(self, texts: Sequence[Text]) -> list[Encoded]:
        may_cut = not self.options.windows
        if self.prompt:
            encoded = [self.prompt.encode(text, self.max_length, may_cut) for text in texts]
        else:
            encoded = encode(self.tokenizer, texts, self.max_length if may_cut else None)
        if self.options.fixed:
            encoded = [hold_fixed(text, self.options.fixed) for text in encoded]
        if self.options.windows:
            encoded = [with_windows(text, self.max_length) for text in encoded]
        return [self._without_prefix(text) for text in encoded] if len(self.shared_prefix) else encoded

    def _without_prefix(self, text: Encoded) -> Encoded:
        if text.fault:
            return text
        length = len(self.shared_prefix)
        if not np.array_equal(text.ids[:length], self.shared_prefix) or text.in_word[:length].any():
            return Encoded.unreadable(text.text, "it changes how the prompt is tokenized. Put a word before {text}")
        windows = tuple(window._replace(encoded=self._without_prefix(window.encoded)) for window in text.windows)
        return replace(text.with_tokens(slice(length, None)), windows=windows)

    def _masked_outputs(self, texts: Sequence[Encoded], masks: Sequence[np.ndarray], removal: str) -> torch.Tensor:
        delete = removal == "delete"
        filler = (self.tokenizer.eos_token_id or 0) if delete else self.special_ids[removal]
        outputs = []
        for part in _parts(texts, masks):
            rows = masked_rows(texts[part], masks[part], filler, delete)
            outputs.append(self._in_batches(rows, self._run_rows, exact=False))
        return torch.cat(outputs)

    def _pooled(self, outputs: torch.Tensor) -> torch.Tensor:
        """From the model's outputs (windows, rows, outputs) to the classes' logits (rows, classes)."""
        if len(outputs) == 1:
            return self.head.logits(outputs[0])
        return self.head.logits(pool(self.head, outputs, choose_pooling(self.head, self.options.windows)))

    def _in_batches(self, tokens: TokenBatch, run: Callable[[TokenBatch], torch.Tensor], exact: bool) -> torch.Tensor:
        """Read back from the device once, whatever the number of batches."""
        order = []
        outputs = []

        def work(rows: np.ndarray) -> None:
            outputs.append(run(tokens.take(rows)))
            order.append(rows)

        may_pad = self._prepare(tokens.lengths, exact)
        with gradient_mode(self.device, False):
            self.batcher.run(tokens.lengths, work, may_pad)
        return torch.cat(outputs).cpu()[np.argsort(np.concatenate(order))]


def _parts(texts: Sequence[Encoded], masks: Sequence[np.ndarray]) -> Iterator[slice]:
    """Runs of texts whose masked rows, at one width, take about `ROWS_AT_ONCE`."""
    start = n_rows = width = 0
    for end, (text, own_masks) in enumerate(zip(texts, masks, strict=True), 1):
        n_rows += len(own_masks)
        width = max(width, len(text.ids))
        if end == len(texts) or n_rows * width > ROWS_AT_ONCE:
            yield slice(start, end)
            start, n_rows, width = end, 0, 0


def _check_tokenizer(tokenizer: Tokenizer, max_length: int | None) -> None:
    if tokenizer.truncation_side != "right":
        raise UserError("The tokenizer cuts long texts on the left. Set tokenizer.truncation_side = 'right'.")
    if max_length is not None and max_length <= tokenizer.num_special_tokens_to_add():
        raise UserError(f"max_length={max_length} leaves no room for a word. Raise it.")


def _special_ids(model: Model, tokenizer: Tokenizer) -> dict[str, int]:
    config = model.config.get_text_config()
    ids = {name: getattr(tokenizer, f"{name}_token_id") for name in ("pad", "mask", "unk")}
    if ids["pad"] is None:
        ids["pad"] = getattr(config, "pad_token_id", None)
    vocabulary = range(getattr(config, "vocab_size", NO_LIMIT))
    return {name: token for name, token in ids.items() if token is not None and token in vocabulary}
