"""Whatever a caller gives as the model, as a backend."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from idg_lightning.backends.base import Backend
from idg_lightning.backends.choosing import make_backend
from idg_lightning.backends.encoding import Tokenizer
from idg_lightning.backends.function import FunctionBackend, Predict
from idg_lightning.backends.loading import Model, load_trained
from idg_lightning.backends.options import ModelOptions
from idg_lightning.classes import DataClasses, make_head
from idg_lightning.errors import UserError

OF_FUNCTIONS = ("labels", "activation", "threshold", "positive")
"""The options that mean something for a function."""


def split_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that speak of the model, and the rest."""
    names = ["positive", *(field.name for field in fields(ModelOptions))]
    of_model = {name: value for name, value in options.items() if name in names}
    return of_model, {name: value for name, value in options.items() if name not in names}


def is_pipeline(thing: object) -> bool:
    """Without importing transformers, which a plain function does not need."""
    return any(kind.__module__ == "transformers.pipelines.base" for kind in type(thing).__mro__)


def options_of_pipeline(pipeline: Any, options: ModelOptions) -> ModelOptions:
    """So that the probabilities are the pipeline's, if it was built with another function or length limit."""
    function = getattr(pipeline, "_postprocess_params", {}).get("function_to_apply")
    activation = getattr(function, "value", function)
    max_length = getattr(pipeline, "_preprocess_params", {}).get("max_length")
    if options.activation is None and activation in ("softmax", "sigmoid", "none"):
        options = replace(options, activation=activation)
    return replace(options, max_length=options.max_length or max_length)


def load(name: str | Path, options: dict[str, Any]) -> tuple[Model, Tokenizer]:
    return load_trained(str(name), language_model=_typed(split_options(options)[0])[0].prompt is not None)


def backend_of_model(model: Model, tokenizer: Tokenizer | None, options: dict[str, Any]) -> Backend:
    typed, classes = _typed(options)
    if is_pipeline(model):
        if type(model).__name__ != "TextClassificationPipeline" and typed.prompt is None:
            raise UserError(f"This is a {model.task} pipeline. Give a text-classification one, or a prompt.")
        return make_backend(model.model, tokenizer or model.tokenizer, options_of_pipeline(model, typed), classes)
    if tokenizer is None:
        raise UserError(
            "Give Explainer(model, tokenizer), a name to Explainer.from_pretrained, or a function to from_function."
        )
    return make_backend(model, tokenizer, typed, classes)


def backend_of_function(function: Predict, options: dict[str, Any], batch_size: int, mask_token: str | None) -> Backend:
    if not callable(function):
        raise UserError(f"A {type(function).__name__} is no function. Give one, such as its predict_proba.")
    for name in options.keys() - OF_FUNCTIONS:
        raise UserError(f"{name} is for Hugging Face models. A function runs as it is, so leave it out.")
    typed, classes = _typed(options)
    labels = [] if typed.labels is None or isinstance(typed.labels, str) else list(map(str, typed.labels))
    if not labels or len(set(labels)) < len(labels):
        raise UserError("Give labels=[...]: a different name for each column that the function returns.")
    _check_column_order(function, labels)
    activation = "sigmoid" if len(labels) == 1 else "softmax"
    head = make_head(labels, activation, replace(typed.head_options(), labels=None), classes)
    return FunctionBackend(function, head, batch_size, mask_token)


def _typed(options: dict[str, Any]) -> tuple[ModelOptions, DataClasses]:
    others = {name: value for name, value in options.items() if name != "positive"}
    return ModelOptions(**others), DataClasses(positive=options.get("positive"))


def _check_column_order(function: Predict, labels: list[str]) -> None:
    """scikit-learn sorts its classes, and the same names in another order would invert every result."""
    own = [str(name) for name in getattr(getattr(function, "__self__", None), "classes_", ())]
    if own != labels and sorted(own) == sorted(labels):
        raise UserError(f"The function's columns are {own}, as its classes_ says. Give labels in that order.")
