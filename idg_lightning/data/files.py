"""A user's own table as a corpus. Only the text is required."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from idg_lightning.data import rationales
from idg_lightning.data.corpus import SPLITS, Corpus, Post, stratified_order
from idg_lightning.data.tables import ClassName, Rows, column_key, read_rows
from idg_lightning.errors import UserError, require_choice
from idg_lightning.text.brackets import Bracketing
from idg_lightning.text.words import Text

USUAL_NAMES = {
    "text": ("text", "sentence", "comment_text", "comment", "post", "tweet", "review"),
    "id": ("id",),
    "label": ("label",),
    "split": ("split",),
    "tree": ("tree",),
    "rationale": ("rationale", "rationales", "spans"),
}
SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("val", "valid", "validation", "dev"), "val"
)
NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?(e[+-]?\d+)?")
HELD_OUT = 10
"""One post in this many goes to each split that training needs and the file lacks."""


def load(
    path: str | None,
    columns: Mapping[str, str | bool | None] | None = None,
    classes: Sequence[str] | None = None,
    rationale_form: str = "auto",
    config: str | None = None,
    train: bool | None = False,
    seed: int = 0,
) -> Corpus:
    """`columns` maps a role to a column's name, to None for its usual names, or to False to ignore it.

    Without a split column all posts are test posts, unless there are labels and `train` is not False.
    """
    if not path:
        raise UserError("data=file needs data.path=FILE, or the name of a data set on the Hugging Face Hub.")
    require_choice("data.rationale_form", rationale_form, rationales.FORMS)
    rows = read_rows(str(path), _candidates("text", columns or {}), config)
    corpus = from_rows(rows, str(path), columns, classes, rationale_form)
    if train is not False and corpus.classes:
        _fill_splits(corpus.splits, seed)
    return corpus


def from_rows(
    rows: Rows,
    path: str,
    columns: Mapping[str, Any] | None = None,
    classes: Sequence[str] | None = None,
    rationale_form: str = "auto",
) -> Corpus:
    cells = _by_role(rows, columns or {}, path)
    marks = {}
    for row, cell in cells.items():
        with _at(row, path):
            marks[row] = rationales.read_numbers(cell["rationale"])
    form = rationales.infer_form(list(marks.values())) if rationale_form == "auto" else rationale_form
    names = _classes({row: cell["label"] for row, cell in cells.items()}, classes, path)
    ids = Counter(_plain(cell["id"]) for cell in cells.values())
    corpus = Corpus({split: [] for split in SPLITS}, list(names.values()))
    for row, cell in cells.items():
        if not _plain(cell["text"]):
            corpus.skipped[f"row {row}"] = "empty text"
            continue
        own_id = _plain(cell["id"])
        post_id = own_id if own_id and ids[own_id] == 1 else f"{own_id} row {row}".strip()
        with _at(row, path):
            post = _post(post_id, cell, names)
            if (numbers := marks[row]) is not None:
                rationale, fault = rationales.to_rationale(numbers, form, post.text)
                post = replace(post, rationale=rationale, rationale_fault=fault)
            corpus.splits[_split(cell["split"])].append(post)
    if not any(corpus.splits.values()):
        raise UserError(f"{path} has no texts. Check the file and its text column.")
    return corpus


def load_sample() -> Corpus:
    """Mild insults and harmless posts. A language model wrote and labelled them."""
    return replace(load(str(Path(__file__).with_name("sample.csv"))), public=True)


def _candidates(role: str, chosen: Mapping[str, Any]) -> tuple[str, ...]:
    name = chosen.get(role)
    return USUAL_NAMES[role] if name is None else () if name is False else (column_key(name),)


def _by_role(rows: Rows, chosen: Mapping[str, Any], path: str) -> dict[int, dict[str, Any]]:
    present = list(dict.fromkeys(name for _, cells in rows for name in cells))
    found = {}
    for role in USUAL_NAMES:
        candidates = _candidates(role, chosen)
        found[role] = next((name for name in candidates if name in present), None)
        if rows and found[role] is None and (role == "text" or chosen.get(role)):
            raise UserError(
                f"{path} has no column named {' or '.join(candidates)}. Its columns are: {', '.join(present)}. "
                f"Name one with data.columns.{role}=NAME, or --{role}-column NAME."
            )
    return {row: {role: cells.get(name) if name else None for role, name in found.items()} for row, cells in rows}


def _post(post_id: str, cell: dict[str, Any], names: dict[str, str]) -> Post:
    words = cell["text"]
    if isinstance(words, dict):
        raise UserError("The text is an object. Give a string, or a list of words.")
    text = Text.join(list(map(str, words))) if isinstance(words, list) else Text.split(str(words))
    tree = None
    if _plain(cell["tree"]):
        bracketing = Bracketing.read(str(cell["tree"]))
        text, tree = bracketing.locate(text.string), bracketing.tree
    label = _label_key(cell["label"])
    if label and label not in names:
        raise UserError(f"The label {label!r} is not one of data.classes. Add it there.")
    return Post(post_id, text, list(names).index(label) if label else None, tree=tree)


def _plain(cell: Any) -> str:
    return "" if cell is None or cell == [] or cell != cell else str(cell).strip()  # NaN differs from itself


def _label_key(cell: Any) -> str:
    """Spreadsheets turn 1 into 1.0, and people type Toxic beside toxic."""
    label = normalize("NFKC", _plain(cell)).casefold()
    return f"{float(label.replace(',', '.')):.15g}" if NUMBER.fullmatch(label) else label


def _classes(labels: Mapping[int, Any], given: Sequence[str] | None, path: str) -> dict[str, str]:
    given = given or next((label.classes for label in labels.values() if isinstance(label, ClassName)), None)
    if given:
        return {_label_key(name): str(name) for name in given}
    rows = {key: row for row, label in labels.items() if (key := _label_key(label))}
    names = [key for key in rows if not NUMBER.fullmatch(key)]
    if 0 < len(names) < len(rows):
        raise UserError(
            f"Row {rows[names[0]]} of {path} has the label {names[0]!r}, where others are numbers. "
            "Mend or blank it, or list all the labels in data.classes."
        )
    return {key: key for key in (sorted(rows) if names else sorted(rows, key=float))}


def _split(cell: Any) -> str:
    name = _plain(cell).casefold() or "test"
    if name not in SPLIT_NAMES:
        raise UserError(f"The split {name!r} is not train, val or test. Rename it, or set data.columns.split=false.")
    return SPLIT_NAMES[name]


def _fill_splits(splits: dict[str, list[Post]], seed: int) -> None:
    """Hold out what is missing, stratified. Copies of one text stay together, or the test would leak."""
    given = bool(splits["train"] or splits["val"])
    if not given:
        splits["train"] = [post for post in splits["test"] if post.label is not None]
        splits["test"] = [post for post in splits["test"] if post.label is None]
    distinct = list({post.text.string: post for post in splits["train"]}.values())
    order = [distinct[index].text.string for index in stratified_order(distinct, seed)]
    size = -(-len(order) // HELD_OUT)
    for place, split in enumerate(("test", "val")):
        if not given or not splits[split]:
            held = set(order[place * size : (place + 1) * size])
            splits[split] += [post for post in splits["train"] if post.text.string in held]
            splits["train"] = [post for post in splits["train"] if post.text.string not in held]


@contextmanager
def _at(row: int, path: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"Row {row} of {path}: {error}") from error
