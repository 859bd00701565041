"""Loading Hugging Face sequence classifiers, with no remote code and no untrained weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import xxhash

from idg_lightning.backends.encoding import Tokenizer
from idg_lightning.errors import UserError, first_line

Model = Any
"""A `transformers.PreTrainedModel` with a sequence classification head."""

RATIONALE_HEAD = "rationale_head.safetensors"
NO_LIMIT = 10**9
"""Tokenizers without a length limit state one above this."""

_OTHER_TASKS = ("ForTokenClassification", "ForQuestionAnswering", "ForMultipleChoice")
"""Fine-tuned heads whose weights may fit a sequence classifier's, and mean something else."""
_TRAIN_FIRST = "Give a fine-tuned classifier, or train this one with `python -m idg_lightning` on labelled data."


def load_trained(name: str) -> tuple[Model, Tokenizer]:
    model, tokenizer, missing = _load(name)
    _refuse_other_tasks(model.config.architectures or [])
    if missing:
        raise UserError(f"{name} has an untrained head ({min(missing)} is missing). {_TRAIN_FIRST}")
    return model, tokenizer


def load_for_training(name: str, classes: Sequence[str]) -> tuple[Model, Tokenizer]:
    """A classifier as it was saved. Any other model gets a new head for `classes`."""
    from transformers import AutoConfig

    with _loading(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if was_saved_as_classifier(config):
        model, tokenizer, _ = _load(name)
    else:
        model, tokenizer, _ = _load(name, **class_settings(classes), ignore_mismatched_sizes=True)
    return model, tokenizer


def class_settings(classes: Sequence[str]) -> dict[str, Any]:
    """What a config says of a softmax over `classes`."""
    return {
        "id2label": dict(enumerate(classes)),
        "label2id": {label: index for index, label in enumerate(classes)},
        "problem_type": "single_label_classification",
    }


def was_saved_as_classifier(config: Any) -> bool:
    return any(source.endswith("ForSequenceClassification") for source in config.architectures or [])


def was_saved_for_another_task(config: Any) -> bool:
    return any(source.endswith(_OTHER_TASKS) for source in config.architectures or [])


def require_trained_classifier(model: Model) -> None:
    """The checks of `load_trained`, for a model object."""
    from transformers import PreTrainedModel

    if not isinstance(model, PreTrainedModel):
        raise UserError(
            f"A {type(model).__name__} is no transformers model. Give its name to Explainer.from_pretrained, "
            "or a function from texts to probabilities to Explainer.from_function."
        )
    ours = [kind for kind in type(model).__mro__ if kind.__module__.startswith("transformers.models.")]
    task_heads = [kind.__name__ for kind in ours if not kind.__name__.endswith("PreTrainedModel")]
    if task_heads and not task_heads[0].endswith("ForSequenceClassification"):
        raise _not_a_sequence_classifier(task_heads[0])
    _refuse_other_tasks(model.config.architectures or [])
    if model.config.architectures and not was_saved_as_classifier(model.config):
        body = {id(parameter) for parameter in model.base_model.parameters()}
        biases = [p for name, p in model.named_parameters() if id(p) not in body and name.endswith("bias")]
        if biases and not biases[-1].any():  # as from_pretrained makes it up
            raise UserError(f"The model has an untrained head. {_TRAIN_FIRST}")


def token_limit(model: Model, tokenizer: Tokenizer, max_length: int | None = None) -> int | None:
    """The most tokens of a text that are read; None for any number.

    `max_length`, or else the tokenizer's own limit, up to the positions that the model has.
    """
    positions = getattr(model.config, "max_position_embeddings", None) or -1
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding_position = getattr(table, "padding_idx", None)
    if padding_position is not None:  # RoBERTa counts from there
        positions -= padding_position + 1
    limits = [positions, max_length or tokenizer.model_max_length]
    return min((limit for limit in limits if 0 < limit < NO_LIMIT), default=None)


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


def save(model: Model, tokenizer: Tokenizer, folder: Path) -> None:
    with quietly():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


@contextmanager
def quietly() -> Iterator[None]:
    """Silence the load report and its progress bar: what matters in them becomes an error here."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    had_progress_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_progress_bars:
            logging.enable_progress_bar()


def _load(name: str, **config: Any) -> tuple[Model, Tokenizer, set[str]]:
    """Also gives the names of the weights that the checkpoint lacks."""
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    with _loading(name):
        model, report = AutoModelForSequenceClassification.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True, **config
        )
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise UserError(f"{name} has no tokenizer files. Save them there with tokenizer.save_pretrained.")
    return model, tokenizer, set(report["missing_keys"])


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except Exception as error:  # the hub, the config and each weight format raise their own types
        raise UserError(
            f"Cannot load the model {name}: {first_line(error)} "
            "Give a folder saved with save_pretrained, or a Hugging Face name that this machine can reach."
        ) from error


def _refuse_other_tasks(architectures: Sequence[str]) -> None:
    for architecture in architectures:
        if architecture.endswith(_OTHER_TASKS):
            raise _not_a_sequence_classifier(architecture)


def _not_a_sequence_classifier(architecture: str) -> UserError:
    return UserError(
        f"The model is a {architecture}, which does not classify a whole text. "
        "Give a sequence classifier (…ForSequenceClassification)."
    )
