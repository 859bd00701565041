"""From the arguments of `idg-explain` to its engine."""

from argparse import Namespace

from idg_lightning.api.names import make_method, make_parser
from idg_lightning.backends.choosing import make_backend
from idg_lightning.backends.hardware import choose_device
from idg_lightning.backends.loading import Model, fingerprint, load_trained
from idg_lightning.backends.options import ModelOptions
from idg_lightning.choices import METHOD_OPTIONS
from idg_lightning.classes import ClassMismatch, DataClasses
from idg_lightning.cli.arguments import MODEL_OPTIONS
from idg_lightning.cli.messages import tell
from idg_lightning.cli.source import Source
from idg_lightning.engine import Engine
from idg_lightning.process import starting_up


def load_engine(source: Source, options: Namespace) -> tuple[Engine, str]:
    """Also gives the weights' fingerprint, if a folder will need it."""
    given = {name: getattr(options, name) for name in METHOD_OPTIONS if getattr(options, name) is not None}
    method = make_method(options.method, given)
    default_parser = "given" if source.all_have_trees else "stanza" if method.hierarchical else "flat"
    parser = make_parser(options.parser or default_parser, options.language)
    model_options = ModelOptions(
        labels=options.model_labels,
        windows=options.pooling or options.windows,
        **{name: getattr(options, name) for name in MODEL_OPTIONS},
    )
    parser.use_device(str(choose_device(options.device)))
    parser.settings()  # a parser that cannot load stops the work before the model's download
    with starting_up():
        model, tokenizer = load_trained(options.model, language_model=options.prompt is not None)
    classes = _usable_classes(model, model_options, source.classes)
    # Loaded weights may be the file's own pages. A few typed texts are done before anybody could overwrite it.
    backend = make_backend(model, tokenizer, model_options, classes, weights_stay=not options.input)
    for sentence in backend.head.describe_renaming():
        tell(sentence)
    return Engine(backend, parser, {options.method: method}), fingerprint(model, tokenizer) if options.folder else ""


def _usable_classes(model: Model, options: ModelOptions, classes: DataClasses) -> DataClasses:
    """An explanation needs no label, so labels of other classes than the model's do not stop it."""
    try:
        options.make_head(model.config, classes)
    except ClassMismatch as error:
        tell(f"The file's labels are left out. {error} With --output, that needs a new folder.")
        return DataClasses(positive=None if classes.positive in classes.names else classes.positive)
    return classes
