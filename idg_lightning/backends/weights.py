"""A model of our own to reroute, on weights that are the caller's wherever a copy would cost much."""

from copy import deepcopy
from typing import Any

import torch
from torch import nn

from idg_lightning.backends.hardware import gradient_mode
from idg_lightning.backends.loading import Model
from idg_lightning.backends.private_torch import times_changed

HALF_PRECISION = (torch.bfloat16, torch.float16)
LARGEST_COPIED = 1.5 * 2**30
"""In bytes. An fp32 model up to BERT-large's size is copied, and may have its layers laid out again for speed."""
LARGEST_WIDENED_SHARE = 0.05
SMALLEST_WORTH_SHARING = 2**24
"""In bytes. Norms and biases are always widened to fp32, if they are within this or within that share."""

NO_TOKEN = -1


class Weights:
    """Frozen, on one device, and the same for every model that is made of them."""

    def __init__(self, model: Model, device: torch.device, stay: bool = False) -> None:
        self.model_size = sum(weight.nbytes for weight in model.parameters())
        in_half_precision = any(weight.dtype in HALF_PRECISION for weight in model.parameters())
        self.are_copies = not in_half_precision and self.model_size <= LARGEST_COPIED
        self.device = device
        dtype = torch.float32 if self.are_copies else None
        copy = self.are_copies and not stay
        with gradient_mode(device, False):
            by_id = {id(one): _frozen(one.detach().to(device, dtype, copy=copy)) for one in model.parameters()}
            self.model = deepcopy(model, by_id).to(device).eval()
        """The caller's model as it is, but for what follows."""
        self.model.config.get_text_config().use_cache = False
        if getattr(self.model.config.get_text_config(), "pad_token_id", None) is None:
            self.model.config.get_text_config().pad_token_id = NO_TOKEN  # GPT-2 refuses batches without one
        self.changes = self._changes()

    @property
    def have_changed(self) -> bool:
        """Whether the caller has changed shared weights in place, as an optimizer does."""
        return self._changes() != self.changes

    def can_widen(self) -> bool:
        size = sum(weight.nbytes for weight in self._to_widen())
        return size <= max(SMALLEST_WORTH_SHARING, LARGEST_WIDENED_SHARE * self.model_size)

    def widened_model(self) -> Model:
        """A further model, in which all but the linear layers' and the embeddings' matrices are fp32."""
        by_id: dict[int, Any] = {id(weight): weight for weight in self.model.parameters()}
        with gradient_mode(self.device, False):
            by_id |= {id(weight): _frozen(weight.float()) for weight in self._to_widen()}
            by_id |= {id(buffer): buffer.float() for buffer in self.model.buffers() if buffer.is_floating_point()}
            model = deepcopy(self.model, by_id)
        for module in model.modules():
            if isinstance(module, nn.Embedding) and module.weight.dtype != torch.float32:
                module.register_forward_hook(lambda _, __, output: output.float())
        return model

    def _to_widen(self) -> list[nn.Parameter]:
        from transformers.pytorch_utils import Conv1D

        matrices = set()
        for module in self.model.modules():
            if isinstance(module, nn.Embedding) or type(module) in (nn.Linear, Conv1D):
                matrices.add(id(module.weight))
        others = [weight for weight in self.model.parameters() if id(weight) not in matrices]
        return [weight for weight in others if weight.is_floating_point() and weight.dtype != torch.float32]

    def _changes(self) -> int:
        return 0 if self.are_copies else sum(map(times_changed, self.model.parameters()))


def _frozen(weight: torch.Tensor) -> nn.Parameter:
    return nn.Parameter(weight, requires_grad=False)
