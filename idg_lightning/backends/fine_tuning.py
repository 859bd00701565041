"""Getting a model ready to be trained on a data set: its head's rows, and its vocabulary."""

from collections.abc import Sequence

from torch import nn

from idg_lightning.backends.encoding import Tokenizer
from idg_lightning.backends.loading import Model, class_settings, quietly, was_saved_for_another_task
from idg_lightning.classes import DataClasses, HeadOptions, are_unnamed, find_name, head_of_config
from idg_lightning.errors import UserError

DEFAULT_INITIALIZER_RANGE = 0.02


def prepare_head(model: Model, data: DataClasses, labels: Sequence[str] | None = None) -> bool:
    """Make the model a softmax over the data's classes, and say whether that took a fresh head.

    The head is kept where its outputs, or `labels` for them, are those classes in any order.
    """
    names = _names_of_kept_head(model, data, labels)
    fresh = names is None
    if names is None:
        names = data.order_for_new_head()
        _renew_output_layer(model, len(names))
    model.config.update(class_settings(names))
    model.config.architectures = [type(model).__name__]
    return fresh


def extend_vocabulary(model: Model, tokenizer: Tokenizer, tokens: Sequence[str]) -> None:
    """Add `tokens`, and a pad token if there is none."""
    tokenizer.add_tokens(list(tokens))
    if tokenizer.pad_token is None:
        tokenizer.add_special_tokens({"pad_token": "<|pad|>"})
    model.config.get_text_config().pad_token_id = tokenizer.pad_token_id
    if len(tokenizer) > model.get_input_embeddings().num_embeddings:
        with quietly():
            model.resize_token_embeddings(len(tokenizer))


def _names_of_kept_head(model: Model, data: DataClasses, labels: Sequence[str] | None) -> Sequence[str] | None:
    if model.config.num_labels != len(data.names) or was_saved_for_another_task(model.config):
        return None
    head = head_of_config(model.config, HeadOptions(labels, activation="softmax"))
    if all(find_name(name, head.outputs) is not None for name in data.names):
        return head.outputs
    return data.names if are_unnamed(head.outputs) and data.stated_order else None


def _renew_output_layer(model: Model, n_classes: int) -> None:
    body = set(model.base_model.modules())
    candidates = []
    for name, layer in model.named_modules():
        if layer not in body and isinstance(layer, nn.Linear) and layer.out_features == model.config.num_labels:
            candidates.append((name, layer))
    if not candidates:
        raise UserError("The model's output layer cannot be found. Load it with id2label set to the data's classes.")
    name, old = candidates[-1]
    new = nn.Linear(old.in_features, n_classes, old.bias is not None, old.weight.device, old.weight.dtype)
    nn.init.normal_(new.weight, std=getattr(model.config, "initializer_range", DEFAULT_INITIALIZER_RANGE))
    if new.bias is not None:
        nn.init.zeros_(new.bias)
    model.set_submodule(name, new)
    model.num_labels = n_classes
