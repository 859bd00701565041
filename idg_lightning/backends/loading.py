"""Loading Hugging Face sequence classifiers, with no remote code and no untrained weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import xxhash

from idg_lightning.backends import adapters
from idg_lightning.backends.encoding import Tokenizer
from idg_lightning.errors import UserError, first_line

Model = Any
"""A `transformers.PreTrainedModel` with a sequence classification head."""

RATIONALE_HEAD = "rationale_head.safetensors"
NO_LIMIT = 10**9
"""Tokenizers without a length limit state one above this."""

_OTHER_TASKS = ("ForTokenClassification", "ForQuestionAnswering", "ForMultipleChoice")
"""Fine-tuned heads whose weights may fit a sequence classifier's, and mean something else."""
_TRAIN_FIRST = (
    "Give a fine-tuned classifier, or train this one with `python -m idg_lightning` on labelled data. "
    "A language model needs a prompt and answers."
)
HASHED_AT_ONCE = 2**22


def load_trained(name: str, language_model: bool = False) -> tuple[Model, Tokenizer]:
    """In the dtype that it was saved in: a sequence classifier, or else a causal language model to prompt."""
    model, tokenizer, missing = _load(name, language_model, dtype="auto")
    if language_model:
        saved_as = model.config.architectures or []
        if missing or any(
            one.endswith(("ForMaskedLM", "ForSequenceClassification", *_OTHER_TASKS)) for one in saved_as
        ):
            raise _not_a_language_model(saved_as[0] if saved_as else name)
        return model, tokenizer
    _refuse_other_tasks(model.config.architectures or [])
    if missing:
        raise UserError(f"{name} has an untrained head ({min(missing)} is missing). {_TRAIN_FIRST}")
    return model, tokenizer


def load_for_training(name: str, classes: Sequence[str]) -> tuple[Model, Tokenizer]:
    """In fp32. A classifier is as it was saved, and any other model gets a new head for `classes`."""
    from transformers import AutoConfig

    with _loading(name):
        if adapters.adapter_folder(name):
            raise UserError(f"{name} is a PEFT adapter, which is not trained further here. Set train=false.")
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    new_head = {} if was_saved_as_classifier(config) else {**class_settings(classes), "ignore_mismatched_sizes": True}
    model, tokenizer, _ = _load(name, False, dtype=torch.float32, **new_head)
    return model, tokenizer


def gives_scores(name: str, activation: str | None) -> bool:
    """Whether the model has a regression head, without loading its weights."""
    from transformers import AutoConfig

    if activation is not None:
        return activation == "none"
    try:
        return AutoConfig.from_pretrained(name, trust_remote_code=False).problem_type == "regression"
    except OSError, ValueError:  # loading the model will say what is wrong
        return False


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
    _require_transformers_model(model)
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


def require_language_model(model: Model) -> None:
    _require_transformers_model(model)
    if not model.can_generate() or model.config.is_encoder_decoder:
        raise _not_a_language_model(type(model).__name__)


def token_limit(model: Model, tokenizer: Tokenizer, max_length: int | None = None) -> int | None:
    """The most tokens of a text that are read; None for any number.

    `max_length`, or else the tokenizer's own limit, up to the positions that the model has.
    """
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or -1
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
        if isinstance(weight, torch.Tensor) and not weight.is_meta:
            for chunk in (weight.dequantize() if weight.is_quantized else weight).flatten().split(HASHED_AT_ONCE):
                digest.update((chunk.float() if chunk.is_floating_point() else chunk).cpu().numpy().tobytes())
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


def _load(name: str, language_model: bool, **options: Any) -> tuple[Model, Tokenizer, set[str]]:
    """Also gives the names of the weights that the checkpoint lacks."""
    from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

    kind = AutoModelForCausalLM if language_model else AutoModelForSequenceClassification
    with _loading(name):
        adapter = adapters.adapter_folder(name)
        base = adapters.base_of(adapter) if adapter else name
        if adapter and not language_model:
            options |= {**adapters.head_settings(adapter), "ignore_mismatched_sizes": True}
        model, report = kind.from_pretrained(base, trust_remote_code=False, output_loading_info=True, **options)
        missing = {*report["missing_keys"], *(mismatch[0] for mismatch in report["mismatched_keys"])}
        if adapter:
            missing -= adapters.saved_shapes(adapter).keys()
            if not language_model and not missing:
                model.config.architectures = [type(model).__name__]
            model = adapters.with_adapter(model, adapter)
        has_own_tokenizer = adapter is None or (adapter / "tokenizer_config.json").exists()
        tokenizer = AutoTokenizer.from_pretrained(name if has_own_tokenizer else base, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise UserError(f"{name} has no tokenizer files. Save them there with tokenizer.save_pretrained.")
    return model, tokenizer, missing


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except UserError:
        raise
    except Exception as error:  # the hub, the config and each weight format raise their own types
        raise UserError(
            f"Cannot load the model {name}: {first_line(error)} "
            "Give a folder saved with save_pretrained, or a Hugging Face name that this machine can reach."
        ) from error


def _require_transformers_model(model: Model) -> None:
    from transformers import PreTrainedModel

    if not isinstance(model, PreTrainedModel):
        raise UserError(
            f"A {type(model).__name__} is no transformers model. Give the one that it wraps, a name to "
            "Explainer.from_pretrained, or a function from texts to probabilities to Explainer.from_function."
        )


def _not_a_language_model(name: str) -> UserError:
    return UserError(f"A prompt needs a causal language model, and {name} is none. Leave out the prompt and answers.")


def _refuse_other_tasks(architectures: Sequence[str]) -> None:
    for architecture in architectures:
        if architecture.endswith(_OTHER_TASKS):
            raise _not_a_sequence_classifier(architecture)


def _not_a_sequence_classifier(architecture: str) -> UserError:
    return UserError(
        f"The model is a {architecture}, which does not classify a whole text. "
        "Give a sequence classifier (…ForSequenceClassification), or a language model with a prompt and answers."
    )
