"""Models inside wrappers, and models whose weights cannot be rerouted."""

import torch
from torch import nn

from idg_lightning.backends.loading import Model
from idg_lightning.backends.private_torch import without_compilation
from idg_lightning.errors import UserError

QUANTISING_PACKAGES = ("torch.ao.nn.", "torchao", "bitsandbytes", "optimum.quanto", "hqq", "awq", "gptqmodel")


def unwrap(model: Model) -> Model:
    """The transformers model inside `torch.compile`, `DataParallel`, DDP or PEFT, with its adapters in place."""
    if without_compilation(model) is not model:
        return unwrap(without_compilation(model))
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrap(model.module)
    if type(model).__module__.startswith("peft."):
        if model.active_peft_config.is_prompt_learning:
            raise UserError(
                "A PEFT model with a learned prompt is not supported. Use a LoRA adapter, or from_function."
            )
        return unwrap(model.get_base_model())
    return model


def why_opaque(model: Model) -> str | None:
    """Why this model can only be called as it is, if so."""
    parts = [*model.modules(), *model.parameters()]
    has_integer_weights = any(not weight.is_floating_point() for weight in model.parameters())
    from_quantiser = any(type(part).__module__.startswith(QUANTISING_PACKAGES) for part in parts)
    if getattr(model, "is_quantized", False) or has_integer_weights or from_quantiser:
        return "it is quantised"
    devices = {weight.device for weight in model.parameters()}
    if len(devices) > 1 or torch.device("meta") in devices or any(hasattr(part, "_hf_hook") for part in parts):
        return "it is offloaded, or spread over several devices"
    return None
