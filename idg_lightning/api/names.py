"""Methods and parsers by name."""

from dataclasses import fields
from typing import Any

from idg_lightning import choices, explainers
from idg_lightning.errors import UserError, require_choice
from idg_lightning.explainers import Method
from idg_lightning.text.parsers import Flat, Given, Induced, Parser, RightBranching, Spacy, Stanza

METHODS: dict[str, type[Method]] = {name: getattr(explainers, kind) for name, kind in choices.METHODS.items()}
NAMES = {kind: name for name, kind in METHODS.items()}


def name_of(method: str | Method) -> str:
    return method if isinstance(method, str) else NAMES.get(type(method), type(method).__name__.lower())


def make_method(method: str | Method, options: dict[str, Any]) -> Method:
    if isinstance(method, Method):
        if options:
            raise UserError(f"Give {', '.join(options)} to the Method object itself.")
        return method
    if isinstance(method, type) and issubclass(method, Method):
        raise UserError(f"{method.__name__} is a class. Give an object of it: {method.__name__}().")
    require_choice("method", method, METHODS)
    known = [field.name for field in fields(METHODS[method]) if field.init]
    if unknown := [name for name in options if name not in known]:
        raise UserError(f"{method} has no option {unknown[0]}. Its options are: {', '.join(known) or 'none'}.")
    return METHODS[method](**options)


def make_parser(parser: str | Parser, language: str) -> Parser:
    if isinstance(parser, Parser):
        return parser
    parsers = [Stanza(language), Spacy(language), Induced(), RightBranching(), Given(), Flat()]
    by_name = {one.name: one for one in parsers}
    require_choice("parser", parser, by_name)
    return by_name[parser]
