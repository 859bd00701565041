"""A caller's texts, and the lists that go with them, as posts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from idg_lightning.api.inputs import Input, about_text, list_of_texts, one_for_each, to_text
from idg_lightning.data import files
from idg_lightning.data.corpus import Corpus
from idg_lightning.errors import UserError


def corpus_of(
    texts: Iterable[Input], lists: Mapping[str, Any], classes: Sequence[str] | None, rationale_form: str = "auto"
) -> Corpus:
    """Through the reader of files, so that all means what it means there. A list is named as its column, in plural."""
    strings = list_of_texts(texts)
    if not strings:
        raise UserError("There are no texts. Give one or more.")
    for place, string in enumerate(strings):
        with about_text(place, len(strings)):
            to_text(string)  # a file's empty text is skipped, which here would shift the other lists
    columns: dict[str, list[Any]] = {"text": strings, "id": [f"texts[{place}]" for place in range(len(strings))]}
    if pairs := [text for text in strings if isinstance(text, tuple)]:
        if len(pairs) < len(strings):
            raise UserError("Some of the texts are pairs, and some are not. Evaluate each kind on its own.")
        columns["text"], columns["text_pair"] = map(list, zip(*pairs, strict=True))
    for name, values in lists.items():
        if values is not None:
            columns[name.removesuffix("s")] = one_for_each(name, values, len(strings))
    rows = [(place, {role: values[place] for role, values in columns.items()}) for place in range(len(strings))]
    return files.from_rows(rows, "the texts", {role: role for role in columns}, classes, rationale_form)
