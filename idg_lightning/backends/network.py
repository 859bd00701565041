"""A private, frozen copy of the model, run on word embeddings of our choosing."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import nn

from idg_lightning.backends.hardware import gradient_mode
from idg_lightning.backends.linear import freeze_linear_layers
from idg_lightning.backends.loading import Model
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.errors import UserError

EAGER_UP_TO_TOKENS = 1024
"""On a CPU the fused attention kernel's backward pass is a quarter slower overall, and pays only in memory."""
NO_TOKEN = -1


def copy_weights(model: Model, device: torch.device) -> dict[int, Any]:
    """Frozen fp32 copies, by the id of each original."""
    with gradient_mode(device, False):
        return {
            id(weight): nn.Parameter(weight.detach().to(device, torch.float32, copy=True), requires_grad=False)
            for weight in model.parameters()
        }


class Network:
    """The model's own forward pass, so positions and pooling are its own and no architecture is written out again.

    With `dtype` bf16, matrix products are in bf16 and the residual stream stays in fp32. That is as fast as
    bf16 throughout, and has half its error.
    """

    def __init__(self, model: Model, weights: dict[int, Any], dtype: torch.dtype) -> None:
        self.device = next(iter(weights.values())).device
        self.dtype = dtype
        with gradient_mode(self.device, False):
            self.model = deepcopy(model, dict(weights)).to(self.device, torch.float32).eval()
            self.layers = freeze_linear_layers(self.model, dtype)
        self.table = self.model.get_input_embeddings()
        config = self.model.config
        config.use_cache = False
        if config.pad_token_id is None:  # GPT-2 refuses batches without one
            config.pad_token_id = NO_TOKEN
        self._attention = getattr(config, "_attn_implementation", None)
        self._may_choose_attention = self.device.type == "cpu" and self._attention == "sdpa"

    def embed(self, ids: np.ndarray) -> torch.Tensor:
        return self.table.forward(torch.as_tensor(ids, device=self.device))

    def __call__(self, tokens: TokenBatch, embeddings: torch.Tensor, **options: Any) -> Any:
        """The model's output on `embeddings` (rows, tokens, dimensions)."""
        self._choose_attention(tokens.ids.shape[1])
        lookups = 0

        def look_up(ids: torch.Tensor) -> torch.Tensor:
            nonlocal lookups
            lookups += 1
            if self.model.config.model_type == "xlnet":  # it looks its ids up as (tokens, rows)
                return embeddings.transpose(0, 1)
            return embeddings.clone()  # some models add to it in place

        self.table.forward = look_up
        try:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
                output = self.model(**self._inputs(tokens), **options, return_dict=True)
        finally:
            del self.table.forward
        if lookups != 1:
            raise UserError("This model does not read its word embeddings once. Use an encoder or a decoder alone.")
        return output

    def _inputs(self, tokens: TokenBatch) -> dict[str, torch.Tensor]:
        attended = tokens.attended
        inputs = {
            "input_ids": np.where(attended, tokens.ids, self.model.config.pad_token_id),
            "attention_mask": attended.astype(np.int64),
        }
        if tokens.type_ids is not None:
            inputs["token_type_ids"] = tokens.type_ids * attended
        return {name: torch.as_tensor(array, device=self.device) for name, array in inputs.items()}

    def _choose_attention(self, length: int) -> None:
        wanted = "eager" if length <= EAGER_UP_TO_TOKENS else "sdpa"
        if self._may_choose_attention and self._attention != wanted:
            self.model.set_attn_implementation(wanted)
            self._attention = wanted
