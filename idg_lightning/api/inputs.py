"""What callers hand in as texts, and as one value for each."""

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from typing import Any

from idg_lightning.errors import UserError
from idg_lightning.text.words import Text

Input = str | tuple[str, str]
"""A text, or a pair of texts."""


def list_of_texts(texts: Iterable[Input]) -> list[Input]:
    """A table would be iterated by its column names, so it is refused."""
    if isinstance(texts, str | bytes):
        raise UserError("Give a list of texts. For one text, call explain, or put it in a list.")
    if isinstance(texts, Mapping) or hasattr(texts, "columns") or hasattr(texts, "column_names"):
        raise UserError(
            f"A {type(texts).__name__} is a table, not a list of texts. Give one column, as in data['text']."
        )
    if hasattr(texts, "readline"):
        raise UserError("An open file is not a list of texts. Give its lines, as in file.read().splitlines().")
    inputs: list[Input] = []
    texts = list(texts)
    for place, text in enumerate(texts):
        is_pair = isinstance(text, tuple) and len(text) == 2
        with about_text(place, len(texts)):
            for string in text if is_pair else [text]:
                if not isinstance(string, str):
                    raise UserError(f"A text must be a string, and a pair a tuple of two, not {type(string).__name__}.")
        inputs.append((str(text[0]), str(text[1])) if is_pair else str(text))  # numpy's strings are a subclass
    return inputs


def to_text(text: Input) -> Text:
    return Text.split(text) if isinstance(text, str) else Text.pair(Text.split(text[0]), Text.split(text[1]))


def one_for_each(name: str, values: Any, n_texts: int) -> list[Any]:
    """By position, whatever the index of a Series says."""
    if values is None:
        return [None] * n_texts
    if isinstance(values, str | Mapping | Set) or hasattr(values, "columns") or not isinstance(values, Iterable):
        raise UserError(f"{name} is a {type(values).__name__}. Give a list with an entry for each text.")
    listed = values.tolist() if hasattr(values, "tolist") else list(values)
    if len(listed) != n_texts:
        raise UserError(f"There are {len(listed)} {name} for {n_texts} texts. Give each text one, or None.")
    return listed


def is_one_class(target: object) -> bool:
    return target is None or isinstance(target, str) or not isinstance(target, Iterable)


@contextmanager
def about_text(place: int, n_texts: int) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(message_about(place, n_texts, str(error))) from None


def message_about(place: int, n_texts: int, message: str) -> str:
    return f"texts[{place}]: {message}" if n_texts > 1 else message
