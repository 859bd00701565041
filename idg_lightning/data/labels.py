"""A column of labels as classes."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from idg_lightning.data.cells import MISSING, counted, plain
from idg_lightning.data.columns import how_to_ignore
from idg_lightning.errors import UserError

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)(e[+-]?\d+)?")
LIST_SEPARATOR = re.compile(r"\s*[,;|]\s*")
NO_LABEL = MISSING | {"-1", "-99", "-100", "-999", "unlabeled", "unlabelled"}
NO_AND_YES = (("false", "true"), ("no", "yes"), ("n", "y"))
RARE = 0.05
"""Beside 0 and 1, a -1 in at most this share of the rows is a gap, not the negative end of a scale."""
SCALE_COLUMNS = ("sentiment", "polarity")
"""Columns in which even a rare -1 may be the negative class."""
LIST_CLASSES = "data.classes=[A,B] (--classes)"


class ScoresAsLabels(UserError):
    """A label column holds numbers that are no classes."""


def label_key(cell: Any) -> str:
    """The form in which labels are compared: spreadsheets turn 1 into 1.0, and people type Toxic beside toxic.

    >>> label_key(" Toxic"), label_key("1,0"), label_key([2])
    ('toxic', '1', '2')
    """
    if isinstance(cell, list) and len(cell) == 1:
        cell = cell[0]
    return _key(plain(cell))


@lru_cache(maxsize=1024)
def _key(typed: str) -> str:
    label = normalize("NFKC", typed).casefold().replace("\N{MINUS SIGN}", "-")
    if NUMBER.fullmatch(label):
        return f"{float(label.replace(',', '.')):.15g}"
    return label


@dataclass
class Classes:
    names: list[str]
    stated_order: bool

    def __post_init__(self) -> None:
        self._indices = {label_key(name): index for index, name in enumerate(self.names)}
        if len(self._indices) < len(self.names):
            raise UserError(f"The classes {self.names} name one class twice. List each once in {LIST_CLASSES}.")

    def index(self, cell: Any) -> int | None:
        return self._indices.get(label_key(cell))


class LabelSurvey:
    """Counts a column's labels row by row, and then says what its classes are."""

    def __init__(self, source: str, column: str | None) -> None:
        self.source = source
        self.column = column
        self.counts: Counter[str] = Counter()
        self.by_split: dict[str, set[str]] = defaultdict(set)
        self.first_seen: dict[str, tuple[int, str]] = {}
        """For each label, its first row and its spelling there."""

    def add(self, row: int, cell: Any, split: str) -> None:
        key = label_key(cell)
        self.counts[key] += 1
        self.by_split[split].add(key)
        if key not in self.first_seen:
            self.first_seen[key] = (row, plain(cell))

    def classes(self, listed: Sequence[Any] | None) -> Classes:
        """`listed` are the classes in order, if the user or the data set states them."""
        if listed:
            return self._listed_classes(listed)
        keys = [key for key in self.counts if not self._is_gap(key)]
        for key in keys:
            self._require_one_class(key)
        numbers = [key for key in keys if NUMBER.fullmatch(key)]
        names = [key for key in keys if not NUMBER.fullmatch(key)]
        if numbers and names:
            raise self._error(names[0], f"where others are numbers. Mend or blank it, list all in {LIST_CLASSES}")
        if numbers:
            return Classes(sorted(numbers, key=float), stated_order=True)
        # Each word for no sorts before its word for yes.
        yes_or_no = bool(names) and any(set(names) <= set(pair) for pair in NO_AND_YES)
        return Classes(sorted(names), stated_order=yes_or_no)

    def has_labels(self, split: str, classes: Classes) -> bool:
        return any(classes.index(key) is not None for key in self.by_split[split])

    def class_counts(self, classes: Classes) -> list[int]:
        return [self.counts[label_key(name)] for name in classes.names]

    def notes(self, classes: Classes) -> list[str]:
        gaps = [key for key in self.counts if classes.index(key) is None]
        if self.column is None or not gaps:
            return []
        n_rows = sum(self.counts[key] for key in gaps)
        spellings = ", ".join(self.first_seen[key][1] or "blank" for key in gaps)
        return [f"{counted(n_rows, 'row')} {'has' if n_rows == 1 else 'have'} no label ({spellings})."]

    def _listed_classes(self, listed: Sequence[Any]) -> Classes:
        if isinstance(listed, str):
            raise UserError(f"The classes are one string, {listed!r}. Give a list, as in {LIST_CLASSES}.")
        classes = Classes([str(name) for name in listed], stated_order=True)
        for key in self.counts:
            if classes.index(key) is None and key not in NO_LABEL:
                raise self._error(key, f"which is not one of {', '.join(classes.names)}. Add it to {LIST_CLASSES}")
        return classes

    def _is_gap(self, key: str) -> bool:
        if key == "-":
            return "+" not in self.counts
        if key == "-1":
            return self._minus_one_is_gap()
        return key in NO_LABEL

    def _minus_one_is_gap(self) -> bool:
        """-1 marks a hidden label on the Hub and in scikit-learn, and the negative class in many other places."""
        others = set(self.counts) - NO_LABEL
        if "-2" in others or (self.column in SCALE_COLUMNS and "2" in others):
            return False
        if not others or not others <= {"0", "1"}:
            return True
        beside_classes = any("-1" in keys and keys & others for keys in self.by_split.values())
        if not beside_classes:  # it fills whole splits
            return True
        rare = self.counts["-1"] <= max(1, RARE * self.counts.total())
        if rare and others == {"0", "1"} and self.column not in SCALE_COLUMNS:
            return True
        rest = ",".join(sorted(others))
        raise self._error(
            "-1",
            f"which may be a class or mean no label. List the classes: data.classes=[-1,{rest}] if it is one and "
            f"data.classes=[{rest}] if not (--classes)",
        )

    def _require_one_class(self, key: str) -> None:
        several = "Give each text one label or each class a 0/1 column"
        if NUMBER.fullmatch(key):
            if float(key).is_integer():
                return
            if "," in self.first_seen[key][1]:
                raise self._error(key, f"which is a share or several labels, not one class. {several}")
            cause = f"which is a share or a score, not a class. Round such labels, list them in {LIST_CLASSES}"
            raise ScoresAsLabels(str(self._error(key, cause)))
        parts = LIST_SEPARATOR.split(key)
        are_labels = all(part in self.counts or NUMBER.fullmatch(part) for part in parts)
        is_list = key.startswith(("[", "{", "(")) and "," in key
        if is_list or (len(parts) > 1 and are_labels):
            raise self._error(key, f"which is several labels. {several}")

    def _error(self, key: str, cause_and_cure: str) -> UserError:
        row, typed = self.first_seen[key]
        return UserError(
            f"Row {row} of {self.source} has the label {typed[:60]!r}, {cause_and_cure}, "
            f"or ignore the column {self.column!r} with {how_to_ignore('label')}."
        )
