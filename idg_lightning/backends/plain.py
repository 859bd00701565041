"""A transformers model that is only ever called as it is, on token ids."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from idg_lightning.backends.answers import with_answer_share
from idg_lightning.backends.encoding import Tokenizer
from idg_lightning.backends.hardware import gradient_mode
from idg_lightning.backends.inputs import calling, model_inputs
from idg_lightning.backends.loading import Model, quietly
from idg_lightning.backends.options import ModelOptions
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.backends.transformer import TransformerBackend
from idg_lightning.classes import Head
from idg_lightning.errors import UserError


class PlainBackend(TransformerBackend):
    """For a model that cannot give gradients. It is also the reference that the rerouted model is checked against."""

    precision = "the model's own"

    def __init__(self, model: Model, tokenizer: Tokenizer, head: Head, options: ModelOptions) -> None:
        device = torch.device("cpu") if model.device.type == "meta" else model.device
        super().__init__(model, tokenizer, head, options, device)
        self.model = model
        # A pad token's id would change positions or pooling, and here it cannot be kept apart from its embedding.
        self.removals = ("mask", "delete") if "mask" in self.special_ids else ("delete",)
        if getattr(model.config.get_text_config(), "pad_token_id", None) is None:  # such a model refuses batches
            self.batcher.token_budget = 1

    def outputs(self, tokens: TokenBatch) -> torch.Tensor:
        """On one batch of equally long rows."""
        with gradient_mode(self.device, False):
            outputs = self._run_rows(tokens)
        if outputs.shape != (len(tokens.lengths), len(self.head.outputs)):
            raise UserError(f"{type(self.model).__name__} does not give one logit a class for a whole text.")
        return outputs

    def _prepare(self, lengths: np.ndarray, exact: bool) -> bool:
        return False

    def _predict_rows(self, tokens: TokenBatch) -> torch.Tensor:
        inputs = model_inputs(self.model, tokens.contents, tokens, self.device)
        with calling(self.model, tokens), _evaluating(self.model), quietly():
            logits = self.model(**inputs, return_dict=True).logits
        return logits.float() if self.prompt is None else with_answer_share(logits[:, -1], self.prompt.answer_ids)

    def _run_rows(self, tokens: TokenBatch) -> torch.Tensor:
        outputs = self._predict_rows(tokens)
        return outputs[:, :-1] if self.prompt else outputs


@contextmanager
def _evaluating(model: Model) -> Iterator[None]:
    """The model may be the caller's own, and is left in the mode it was in."""
    training = [module for module in model.modules() if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True
