"""Whatever a caller gives as the model, as a backend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from idg_lightning.backends.base import Backend
from idg_lightning.backends.encoding import Tokenizer
from idg_lightning.backends.function import FunctionBackend, Predict
from idg_lightning.backends.huggingface import HuggingFaceBackend
from idg_lightning.backends.loading import Model, require_trained_classifier
from idg_lightning.classes import DataClasses, HeadOptions, head_of_config, make_head
from idg_lightning.errors import UserError


@dataclass(frozen=True)
class ModelOptions:
    """The keywords that say how a model is run, and what its outputs mean."""

    labels: Sequence[str] | None = None
    activation: str | None = None
    threshold: float | None = None
    positive: str | None = None
    precision: str | int = "auto"
    device: Any = None
    max_length: int | None = None
    token_budget: int | None = None

    @property
    def head(self) -> HeadOptions:
        return HeadOptions(self.labels, self.activation, self.threshold)

    @property
    def classes(self) -> DataClasses:
        return DataClasses(positive=self.positive)


def is_pipeline(thing: object) -> bool:
    """Without importing transformers, which a plain function does not need."""
    return any(kind.__module__ == "transformers.pipelines.base" for kind in type(thing).__mro__)


def options_of_pipeline(pipeline: Any, options: ModelOptions) -> ModelOptions:
    """So that the probabilities are the pipeline's, if it was built with another function or length limit."""
    function = getattr(pipeline, "_postprocess_params", {}).get("function_to_apply")
    activation = getattr(function, "value", function)
    max_length = getattr(pipeline, "_preprocess_params", {}).get("max_length")
    if options.activation is None and activation in ("softmax", "sigmoid"):
        options = replace(options, activation=activation)
    return replace(options, max_length=options.max_length or max_length)


def backend_of_model(model: Model, tokenizer: Tokenizer | None, options: ModelOptions) -> Backend:
    if is_pipeline(model):
        if type(model).__name__ != "TextClassificationPipeline" and model.task != "text-classification":
            raise UserError(f"This is a {model.task} pipeline. Give a text-classification one.")
        return backend_of_model(model.model, tokenizer or model.tokenizer, options_of_pipeline(model, options))
    require_trained_classifier(model)
    if tokenizer is None:
        raise UserError("A model object needs its tokenizer: Explainer(model, tokenizer).")
    head = head_of_config(model.config, options.head, options.classes)
    device = options.device or model.device
    return HuggingFaceBackend(
        model, tokenizer, head, options.precision, device, options.max_length, options.token_budget
    )


def backend_of_function(function: Predict, options: ModelOptions, batch_size: int, mask_token: str | None) -> Backend:
    if not callable(function):
        raise UserError(f"A {type(function).__name__} is no function. Give one, such as its predict_proba.")
    labels = [] if options.labels is None or isinstance(options.labels, str) else list(map(str, options.labels))
    if not labels or len(set(labels)) < len(labels):
        raise UserError("Give labels=[...]: a different name for each column that the function returns.")
    _check_column_order(function, labels)
    head = make_head(labels, len(labels) == 1, replace(options.head, labels=None), options.classes)
    return FunctionBackend(function, head, batch_size, mask_token)


def _check_column_order(function: Predict, labels: list[str]) -> None:
    """scikit-learn sorts its classes, and the same names in another order would invert every result."""
    own = [str(name) for name in getattr(getattr(function, "__self__", None), "classes_", ())]
    if own != labels and sorted(own) == sorted(labels):
        raise UserError(f"The function's columns are {own}, as its classes_ says. Give labels in that order.")
