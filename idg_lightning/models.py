"""Loading Hugging Face sequence classifiers, with no remote code and no untrained weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import xxhash

from idg_lightning.errors import UserError, first_line

Model = Any
"""A `transformers.PreTrainedModel` with a sequence classification head."""
Tokenizer = Any
"""A `transformers` tokenizer that gives character offsets."""

RATIONALE_HEAD = "rationale_head.safetensors"

_TRAIN_FIRST = "Give a fine-tuned classifier, or train this one with `python -m idg_lightning`."


def load_trained(name: str) -> tuple[Model, Tokenizer]:
    model, tokenizer, missing = _load(name)
    if missing:
        raise UserError(f"{name} has an untrained head ({min(missing)} is missing). {_TRAIN_FIRST}")
    return model, tokenizer


def load_for_training(name: str, classes: Sequence[str]) -> tuple[Model, Tokenizer]:
    model, tokenizer, _ = _load(
        name,
        id2label=dict(enumerate(classes)),
        label2id={label: index for index, label in enumerate(classes)},
        problem_type="single_label_classification",
        ignore_mismatched_sizes=True,
    )
    return model, tokenizer


def extend_vocabulary(model: Model, tokenizer: Tokenizer, tokens: Sequence[str]) -> None:
    """Add `tokens`, and a pad token if there is none."""
    tokenizer.add_tokens(list(tokens))
    if tokenizer.pad_token is None:
        tokenizer.add_special_tokens({"pad_token": "<|pad|>"})
    model.config.pad_token_id = tokenizer.pad_token_id
    if len(tokenizer) > model.get_input_embeddings().num_embeddings:
        with _quiet():
            model.resize_token_embeddings(len(tokenizer))


def require_trained_head(model: Model) -> None:
    """Catch a model object whose head `from_pretrained` has just made up: its bias is still exactly zero."""
    sources = model.config.architectures or []
    if sources and not any(source.endswith("ForSequenceClassification") for source in sources):
        body = {id(parameter) for parameter in model.base_model.parameters()}
        biases = [p for name, p in model.named_parameters() if id(p) not in body and name.endswith("bias")]
        if biases and not biases[-1].any():
            raise UserError(f"The model has an untrained head. {_TRAIN_FIRST}")


def token_limit(model: Model, tokenizer: Tokenizer, max_length: int | None = None) -> int | None:
    """The most tokens of a text that the model reads; None if it reads any number."""
    positions = getattr(model.config, "max_position_embeddings", None) or -1
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    if getattr(table, "padding_idx", None) is not None:
        positions -= table.padding_idx + 1  # type: ignore[union-attr]  # RoBERTa counts from the padding id
    limits = [positions, tokenizer.model_max_length, max_length or -1]
    return min((limit for limit in limits if 0 < limit < 10**9), default=None)


def fingerprint(model: Model, tokenizer: Tokenizer) -> str:
    """A hash of all that decides the model's output, wherever it was loaded from."""
    digest = xxhash.xxh3_128(repr(sorted(tokenizer.get_vocab().items())).encode())
    digest.update(repr(tokenizer("A Café's 1st  text!")["input_ids"]).encode())
    config = model.config.to_dict()
    for incidental in ("_name_or_path", "transformers_version", "architectures", "dtype"):
        config.pop(incidental, None)
    digest.update(repr(sorted(config.items())).encode())
    for weight in model.state_dict().values():
        digest.update(weight.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _load(name: str, **config: Any) -> tuple[Model, Tokenizer, set[str]]:
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    try:
        with _quiet():
            model, report = AutoModelForSequenceClassification.from_pretrained(
                name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True, **config
            )
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # the hub, the config and each weight format raise their own types
        raise UserError(
            f"Cannot load the model {name}: {first_line(error)} "
            "Give a folder saved with save_pretrained, or a Hugging Face name that this machine can reach."
        ) from error
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise UserError(f"{name} has no tokenizer files. Save them there with tokenizer.save_pretrained.")
    return model, tokenizer, set(report["missing_keys"])


def save(model: Model, tokenizer: Tokenizer, folder: object) -> None:
    with _quiet():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence the load report and its progress bar: what matters in them becomes an error here."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
