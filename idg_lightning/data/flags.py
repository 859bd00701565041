"""Labels laid out as one 0/1 column a class."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from idg_lightning.data.cells import to_python
from idg_lightning.data.labels import NO_LABEL, NUMBER, label_key

VALUES = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}
FEW_ODD_CELLS = 3
"""A column with more cells than this that are no number from 0 to 1 is not meant as labels."""


class FlagSurvey:
    """Finds, row by row, the columns that hold only 0 and 1, and those that hold shares."""

    def __init__(self, columns: Iterable[str]) -> None:
        self.candidates = list(columns)
        self.n_flags: Counter[str] = Counter()
        self.odd_rows: dict[str, list[int]] = defaultdict(list)
        self.with_shares: set[str] = set()

    def add(self, row: int, cells: Mapping[str, Any]) -> None:
        for column in tuple(self.candidates):
            key = _key(cells.get(column))
            if key in VALUES:
                self.n_flags[column] += 1
            elif NUMBER.fullmatch(key) and 0 < float(key) < 1:
                self.with_shares.add(column)
            elif key not in NO_LABEL:
                self.odd_rows[column].append(row)
                if len(self.odd_rows[column]) > FEW_ODD_CELLS:
                    self.candidates.remove(column)

    @property
    def flags(self) -> list[str]:
        return [column for column in self._clean() if self.n_flags[column] and column not in self.with_shares]

    @property
    def shares(self) -> list[str]:
        return [column for column in self._clean() if column in self.with_shares]

    def notes(self) -> list[str]:
        """A mistyped cell costs a whole column of labels, which must not go unsaid."""
        notes = []
        for column in self.candidates:
            if self.odd_rows[column] and self.n_flags[column] > FEW_ODD_CELLS:
                row = self.odd_rows[column][0]
                notes.append(f"The column {column!r} is not read as labels, since row {row} is neither 0 nor 1.")
        return notes

    def _clean(self) -> list[str]:
        return [column for column in self.candidates if not self.odd_rows[column]]


def read_flags(cells: Mapping[str, Any], columns: Iterable[str]) -> dict[str, bool]:
    """A row's flags, without the unknown ones."""
    flags = {}
    for column in columns:
        key = _key(cells.get(column))
        if key in VALUES:
            flags[column] = VALUES[key]
    return flags


def _key(cell: Any) -> str:
    if isinstance(cell, bytes | list | dict):  # an image, say, which need not be text at all
        return type(cell).__name__
    return label_key(to_python(cell))
