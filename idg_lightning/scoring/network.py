"""A private, frozen copy of the model, run on word embeddings of our choosing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from idg_lightning.errors import UserError
from idg_lightning.models import Model
from idg_lightning.scoring.batching import next_batch
from idg_lightning.scoring.linear import freeze_linear_layers

TUNE_AFTER_TOKENS = 4000
"""About where the time that tuning saves has paid for it."""
EAGER_UP_TO_TOKENS = 1024


class Row(NamedTuple):
    """The ids decide positions and pooling, as in the real input. The embeddings decide the content."""

    ids: np.ndarray
    type_ids: np.ndarray | None

    def take(self, tokens: np.ndarray) -> "Row":
        return Row(self.ids[tokens], None if self.type_ids is None else self.type_ids[tokens])


@contextmanager
def own_modes(device: torch.device, gradients: bool) -> Iterator[None]:
    """Undo a caller's inference mode and autocast, as a Lightning test loop sets them."""
    with torch.inference_mode(False), torch.set_grad_enabled(gradients), torch.autocast(device.type, enabled=False):
        yield


def copy_weights(model: Model, device: torch.device) -> dict[int, Any]:
    """Frozen fp32 copies, by the id of each original."""
    with own_modes(device, gradients=False):
        return {
            id(weight): nn.Parameter(weight.detach().to(device, torch.float32, copy=True), requires_grad=False)
            for weight in model.parameters()
        }


class Network:
    """Runs the model's own forward pass. Each shortcut is first checked against the plain pass on `probe`.

    With `dtype` bf16, matrix products are in bf16 and the residual stream stays in fp32. That is as fast as
    bf16 throughout, and has half its error.
    """

    def __init__(
        self, model: Model, weights: dict[int, Any], dtype: torch.dtype, probe: Row, token_budget: int
    ) -> None:
        self.device = next(iter(weights.values())).device
        self.dtype, self.probe, self.token_budget = dtype, probe, token_budget
        self.tokens_run = 0
        self.tuned = False
        with own_modes(self.device, gradients=False):
            self.model = deepcopy(model, dict(weights)).to(self.device, torch.float32).eval()
            self.layers = freeze_linear_layers(self.model, dtype)
        self.model.config.use_cache = False
        self.may_choose_attention = self.device.type == "cpu" and self.model.config._attn_implementation == "sdpa"
        self.table = self.model.get_input_embeddings()
        if self.model.config.pad_token_id is None:  # GPT-2 refuses batches without one; no token has this id
            self.model.config.pad_token_id = -1

    def embed(self, ids: np.ndarray) -> torch.Tensor:
        return self.table.forward(torch.as_tensor(ids, device=self.device))

    @cached_property
    def mean_embedding(self) -> torch.Tensor:
        with own_modes(self.device, gradients=False):
            return self.embed(np.arange(len(self.table.weight))).mean(0)

    def __call__(self, rows: Sequence[Row], embeddings: torch.Tensor, **options: Any) -> Any:
        """The model's output on `embeddings` (rows, tokens, dimensions), with short rows padded on the right."""
        lengths = np.array([len(row.ids) for row in rows])
        inputs = {"input_ids": pad([row.ids for row in rows], self.model.config.pad_token_id)}
        if rows[0].type_ids is not None:
            inputs["token_type_ids"] = pad([row.type_ids for row in rows], 0)
        inputs["attention_mask"] = (np.arange(lengths.max()) < lengths[:, None]).astype(np.int64)
        tensors = {name: torch.as_tensor(array, device=self.device) for name, array in inputs.items()}
        self._choose_attention(lengths.max())
        calls = []

        def substitute(ids: torch.Tensor) -> torch.Tensor:
            calls.append(ids)
            # XLNet looks its ids up as (tokens, rows).
            return embeddings.transpose(0, 1) if self.model.config.model_type == "xlnet" else embeddings.clone()

        self.table.forward = substitute
        try:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
                output = self.model(**tensors, **options, return_dict=True)
        finally:
            del self.table.forward
        if len(calls) != 1:
            raise UserError("This model does not read its word embeddings once. Use an encoder or a decoder alone.")
        return output

    def run(self, lengths: Sequence[int], work: Callable[[list[int]], None], gradients: bool = False) -> None:
        """Call `work` on batches of row indices within the token budget, which halves when memory runs out."""
        self.tokens_run += sum(lengths)
        if not self.tuned and self.tokens_run > TUNE_AFTER_TOKENS:
            self.tune()
        order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
        ordered = [lengths[index] for index in order]
        # A call costs a CPU about as much as 32 tokens, and a GPU about as much as a full batch.
        spare = 32 if self.device.type == "cpu" else self.token_budget // 4
        if len(set(ordered)) > 1 and not self.ignores_padding:
            spare = 0
        start = 0
        with own_modes(self.device, gradients):
            while start < len(order):
                end = next_batch(ordered, start, self.token_budget, spare)
                try:
                    work(order[start:end])
                    start = end
                except torch.OutOfMemoryError:
                    if end - start == 1:
                        raise
                    self.token_budget = (end - start) * ordered[start] // 2

    @cached_property
    def ignores_padding(self) -> bool:
        """False for models that pool the last position, such as XLNet: they get rows of equal length."""
        short = self.probe.take(np.r_[:2, -1])
        with own_modes(self.device, gradients=False):
            embeddings = self.embed(pad([short.ids, self.probe.ids], 0)).requires_grad_()
        with own_modes(self.device, gradients=True):
            padded = self([short, self.probe], embeddings).logits[0]
            (gradient,) = torch.autograd.grad(padded[0], embeddings)
            alone = self([short], embeddings[:1, : len(short.ids)].detach()).logits[0]
        return not gradient[0, len(short.ids) :].any() and self._agree(padded, alone)

    def tune(self) -> None:
        """Pack the weights, and skip the rows that a first-token head never reads in the last layer."""
        self.tuned = True
        # glibc reuses freed blocks only up to the largest size freed so far, and maps fresh pages for the rest.
        torch.empty(31 * 2**20, dtype=torch.uint8)
        for layer in self.layers.values():
            layer.pack()
        outputs: dict[nn.Module, list[torch.Tensor]] = {}
        hooks = [
            module.register_forward_hook(lambda module, _, output: outputs.setdefault(module, []).append(output))
            for module in self.layers
        ]
        with own_modes(self.device, gradients=True):
            embeddings = self.embed(self.probe.ids[None]).requires_grad_()
            plain = self([self.probe], embeddings).logits
            for hook in hooks:
                hook.remove()
            candidates = {
                module: seen[0]
                for module, seen in outputs.items()
                if len(seen) == 1 and seen[0].requires_grad and seen[0].shape[:-1] == embeddings.shape[:2]
            }
            gradients = torch.autograd.grad(plain[0, 0], [embeddings, *candidates.values()], materialize_grads=True)
            for module, gradient in zip(candidates, gradients[1:], strict=True):
                self.layers[module].first_token_only = bool(gradient[0, 0].any() and not gradient[0, 1:].any())
            if not self._agree(self([self.probe], embeddings.detach()).logits, plain):
                for layer in self.layers.values():
                    layer.first_token_only = False

    @contextmanager
    def every_token(self) -> Iterator[None]:
        """For callers that read hidden states rather than logits."""
        tuned, self.tuned = self.tuned, True  # no tuning meanwhile
        shortened = [layer for layer in self.layers.values() if layer.first_token_only]
        for layer in shortened:
            layer.first_token_only = False
        try:
            yield
        finally:
            self.tuned = tuned
            for layer in shortened:
                layer.first_token_only = True

    def _choose_attention(self, length: int) -> None:
        """On a CPU the fused kernel's backward pass is a quarter slower overall, and pays only in memory."""
        wanted = "eager" if length <= EAGER_UP_TO_TOKENS else "sdpa"
        if self.may_choose_attention and self.model.config._attn_implementation != wanted:
            self.model.set_attn_implementation(wanted)

    def _agree(self, ours: torch.Tensor, plain: torch.Tensor) -> bool:
        slack = 1e-4 if self.dtype == torch.float32 else 0.05
        return torch.allclose(ours.float(), plain.float(), rtol=slack, atol=slack)


def pad(rows: Sequence[Any], value: int) -> np.ndarray:
    padded = np.full((len(rows), max(map(len, rows))), value, dtype=np.int64)
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return padded
