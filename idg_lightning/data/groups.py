"""The groups that a post belongs to or speaks of, by which a model's errors are compared."""

import re
from typing import Any

from idg_lightning.data.cells import MISSING, plain
from idg_lightning.data.labels import label_key

MOST_GROUPS = 100
NO_GROUP = MISSING | {"none"}
SEPARATOR = re.compile(r"[,;|]")
LIST_MARKS = " \t[]'\""
"""Around the names of a list that pandas saved as text."""


class GroupSurvey:
    """A group's name is its first spelling."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}

    @property
    def are_too_many(self) -> bool:
        return len(self.names) > MOST_GROUPS

    def add(self, cell: Any) -> None:
        if not self.are_too_many:
            for key, name in _names(cell).items():
                self.names.setdefault(key, name)

    def of(self, cell: Any) -> tuple[str, ...]:
        return tuple(self.names[key] for key in _names(cell))


def _names(cell: Any) -> dict[str, str]:
    """By the form in which they are compared.

    >>> _names("['Women', 'older people']"), _names(2.0), _names("N/A")
    ({'women': 'Women', 'older people': 'older people'}, {'2': '2'}, {})
    """
    if isinstance(cell, float) and cell.is_integer():  # pandas stores whole numbers so beside a blank
        cell = int(cell)
    parts = map(plain, cell) if isinstance(cell, list) else SEPARATOR.split(plain(cell))
    names = (part.strip(LIST_MARKS) for part in parts)
    return {label_key(name): name for name in names if name.casefold() not in NO_GROUP}
