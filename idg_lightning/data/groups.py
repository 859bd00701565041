"""The groups that a post belongs to or speaks of, by which a model's errors are compared."""

import re
from typing import Any

from idg_lightning.data.cells import MISSING, plain
from idg_lightning.data.labels import label_key

MOST_GROUPS = 100
NO_GROUP = MISSING | {"none"}
SEPARATOR = re.compile(r"[;|]")
"""Not the comma, which stands in names such as "(18, 25]" and "White, not Hispanic"."""
QUOTED = re.compile("'[^']*'|\"[^\"]*\"")
SAVED_LIST = re.compile(rf"\[(?:(?:{QUOTED.pattern}),?\s*)*\]")
"""As pandas writes a list or an array into a cell."""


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
    if not isinstance(cell, list):
        typed = plain(cell)
        is_list = SAVED_LIST.fullmatch(typed)
        cell = [name[1:-1] for name in QUOTED.findall(typed)] if is_list else SEPARATOR.split(typed)
    names = map(plain, cell)
    return {label_key(name): name for name in names if name.casefold() not in NO_GROUP}
