"""The backend that a transformers model allows."""

from idg_lightning.backends.encoding import Tokenizer
from idg_lightning.backends.hardware import choose_device
from idg_lightning.backends.huggingface import HuggingFaceBackend
from idg_lightning.backends.loading import Model, require_language_model, require_trained_classifier
from idg_lightning.backends.network import CannotSubstitute
from idg_lightning.backends.options import ModelOptions
from idg_lightning.backends.plain import PlainBackend
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.backends.transformer import TransformerBackend
from idg_lightning.backends.weights import Weights
from idg_lightning.backends.wrappers import unwrap, why_opaque
from idg_lightning.classes import DataClasses


def make_backend(
    model: Model,
    tokenizer: Tokenizer,
    options: ModelOptions | None = None,
    data: DataClasses | None = None,
    weights_stay: bool = False,
) -> TransformerBackend:
    """One that gives gradients if the model can. Otherwise one that predicts under masks, and says why not more.

    With `weights_stay`, the caller vouches that they will not change, which spares a copy.
    """
    options = options or ModelOptions()
    model = unwrap(model)
    if options.prompt is None:
        require_trained_classifier(model)
    else:
        require_language_model(model)
    head = options.make_head(model.config, data or DataClasses())

    if reason := why_opaque(model):
        plain = PlainBackend(model, tokenizer, head, options)
        plain.outputs(TokenBatch.of([plain.probe]))
    else:
        weights = Weights(model, choose_device(options.device or model.device), weights_stay)
        plain = PlainBackend(weights.model, tokenizer, head, options)
        try:
            return HuggingFaceBackend(weights, plain)
        except CannotSubstitute as error:
            reason = str(error)
    plain.why_no_gradients = f"this {type(model).__name__} gives none here, because {reason}"
    return plain
