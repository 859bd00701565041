"""The model's own forward pass, run on word embeddings of our choosing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch

from idg_lightning.backends.hardware import gradient_mode
from idg_lightning.backends.inputs import attention_depends_on_length, calling, model_inputs
from idg_lightning.backends.linear import freeze_linear_layers
from idg_lightning.backends.loading import quietly
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.backends.weights import Weights

EAGER_UP_TO_TOKENS = 256
"""On a CPU the fused attention kernel is a quarter slower on short rows. On long ones it saves a gigabyte."""
FP16_GRADIENT_SIZE = 128
"""Of a row's largest gradient at the logits. Those further down then lie well within fp16's range."""


class CannotSubstitute(Exception):
    """The model does not work as a function of its word embeddings. The message completes "…, because"."""


class Network:
    """Positions and pooling are the model's own, and no architecture is written out again.

    With a `dtype` of 16 bits, matrix products are in it and the residual stream stays in fp32. That has half the error
    of 16 bits throughout.
    """

    def __init__(self, weights: Weights, dtype: torch.dtype) -> None:
        self.device = weights.device
        self.dtype = dtype
        self.model = weights.widened_model()
        with gradient_mode(self.device, False):  # a copy made in inference mode could serve no backward pass
            self.layers = freeze_linear_layers(self.model, dtype, may_copy=weights.are_copies)
        self.table = self.model.get_input_embeddings()
        self._look_up = self.table.forward
        self._own_attention = getattr(self.model.config, "_attn_implementation", None)
        self._attention = self._own_attention

    def embed(self, ids: np.ndarray) -> torch.Tensor:
        return self._look_up(torch.as_tensor(ids, device=self.device)).float()

    def logits(self, tokens: TokenBatch, embeddings: torch.Tensor) -> torch.Tensor:
        """The model's outputs (rows, outputs) on `embeddings` (rows, tokens, dimensions)."""
        if self.dtype == torch.float16 and embeddings.requires_grad and torch.is_grad_enabled():
            return _with_scaled_gradients(lambda inputs: self(tokens, inputs).logits.float(), embeddings)
        return self(tokens, embeddings).logits.float()

    def predict(self, tokens: TokenBatch) -> torch.Tensor:
        return self.logits(tokens, self.embed(tokens.contents))

    def __call__(self, tokens: TokenBatch, embeddings: torch.Tensor, **options: Any) -> Any:
        inputs = self._inputs(tokens)
        self._choose_attention(inputs["attention_mask"].shape[1], "output_attentions" in options)
        lookups = 0

        def look_up(ids: torch.Tensor) -> torch.Tensor:
            nonlocal lookups
            lookups += 1
            if self.model.config.model_type == "xlnet":  # it looks its ids up as (tokens, rows)
                return embeddings.transpose(0, 1)
            # Longformer and BigBird pad the ids further. A new tensor also suits those that add to it in place.
            return torch.cat([embeddings, self._look_up(ids[:, embeddings.shape[1] :])], 1)

        self.table.forward = look_up
        autocast = torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)
        try:
            with calling(self.model, tokens), autocast, self._notices():
                output = self.model(**inputs, **options, return_dict=True)
        finally:
            del self.table.forward
        if lookups != 1:
            raise CannotSubstitute("it does not read its word embeddings exactly once")
        return output

    def _inputs(self, tokens: TokenBatch) -> dict[str, Any]:
        return model_inputs(self.model, tokens.ids, tokens, self.device)

    def _notices(self) -> AbstractContextManager[None]:
        """BigBird would announce its switch of attention at every short input."""
        return quietly() if attention_depends_on_length(self.model) else nullcontext()

    def _choose_attention(self, length: int, with_maps: bool) -> None:
        eager_is_faster = self.device.type == "cpu" and self._own_attention == "sdpa" and length <= EAGER_UP_TO_TOKENS
        wanted = "eager" if eager_is_faster or with_maps else self._own_attention
        if self._own_attention and self._attention != wanted:
            self.model.set_attn_implementation(wanted)
            self._attention = wanted


def _with_scaled_gradients(forward: Callable[[torch.Tensor], torch.Tensor], embeddings: torch.Tensor) -> torch.Tensor:
    """The same logits and gradients, but larger on their way back, since fp16 would round small ones to 0."""
    scales: list[torch.Tensor] = []

    def enlarge(gradients: torch.Tensor) -> torch.Tensor:
        sizes = gradients.abs().flatten(1).amax(1)[:, None, None]
        scales.append(torch.where(sizes > 0, sizes / FP16_GRADIENT_SIZE, 1))
        return (gradients.flatten(1) / scales[-1][:, 0]).view_as(gradients)

    inputs = embeddings.view_as(embeddings)  # the hook is not to stay on the caller's tensor
    inputs.register_hook(lambda gradients: gradients * scales.pop())
    logits = forward(inputs)
    logits.register_hook(enlarge)
    return logits
