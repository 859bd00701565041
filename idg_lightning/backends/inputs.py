"""Calling a model as its tokenizer and a fresh copy of it would."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from idg_lightning.backends.loading import Model
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.errors import UserError, first_line

SPARSE_ATTENTION = "block_sparse"


def model_inputs(model: Model, ids: np.ndarray, tokens: TokenBatch, device: torch.device) -> dict[str, Any]:
    attended = tokens.attended
    padding = getattr(model.config.get_text_config(), "pad_token_id", None) or 0
    inputs = {"input_ids": np.where(attended, ids, padding), "attention_mask": attended.astype(np.int64)}
    if tokens.type_ids is not None:
        inputs["token_type_ids"] = tokens.type_ids * attended
    return {name: torch.as_tensor(array, device=device) for name, array in inputs.items()}


def attention_depends_on_length(model: Model) -> bool:
    """BigBird's is sparse only for a long input, so padding would change it."""
    return getattr(model.config, "attention_type", None) == SPARSE_ATTENTION


def positions_depend_on_length(model: Model) -> bool:
    """Phi-3's rotations change past a length, so a row's cached beginning or its padding would change them."""
    rope = getattr(model.config.get_text_config(), "rope_parameters", None) or {}
    return rope.get("rope_type") in ("longrope", "dynamic")


@contextmanager
def calling(model: Model, tokens: TokenBatch) -> Iterator[None]:
    """Around one forward pass. Some models fail on inputs that they never met, such as one with no word."""
    if attention_depends_on_length(model):
        _restore_sparse_attention(model)
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # each architecture raises its own
        raise UserError(
            f"{type(model).__name__} fails on an input of {tokens.ids.shape[1]} tokens ({first_line(error)}). "
            "Remove words with the mask token, or wrap it in a function that takes any text, for from_function."
        ) from error


def _restore_sparse_attention(model: Model) -> None:
    """One short input switches BigBird to full attention for good. Each input is to meet it as it was saved."""
    switch = next(module for module in model.modules() if hasattr(module, "set_attention_type"))
    switch.set_attention_type(SPARSE_ATTENTION)
