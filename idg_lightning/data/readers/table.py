"""What every reader gives."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from idg_lightning.data.cells import column_key
from idg_lightning.errors import UserError

Row = tuple[int, dict[str, Any]]
"""A row's number as an editor or a spreadsheet shows it, and its cells by column."""


@dataclass
class Table:
    name: str
    columns: list[str]
    """In lower case, as in the rows."""
    rows: Callable[[], Iterable[Row]]
    """Starts at the first row with each call."""
    class_names: dict[str, list[str]] = field(default_factory=dict)
    """The classes in order, for each column whose data set states them."""
    notes: list[str] = field(default_factory=list)
    """Complete once the rows have been read."""
    system_line_breaks: bool = False
    """Whether line breaks inside cells depend on the system that saved the file."""


def add_note(notes: list[str], note: str) -> None:
    """Rows are read several times, and meet the same things each time."""
    if note not in notes:
        notes.append(note)


def column_keys(names: Iterable[object], source: str) -> list[str]:
    """Names in lower case. A column without a name goes by its position."""
    keys = []
    for position, name in enumerate(names, 1):
        key = column_key(name) or f"column {position}"
        if key in keys:
            raise UserError(f"{source} has two columns named {key!r}. Rename one.")
        keys.append(key)
    return keys


def table_of(name: str, objects: Callable[[], Iterable[Row]]) -> Table:
    """A table of rows that each name their own columns."""

    def rows() -> Iterator[Row]:
        keys_by_names: dict[tuple[str, ...], list[str]] = {}
        for row, cells in objects():
            names = tuple(cells)
            if names not in keys_by_names:
                keys_by_names[names] = column_keys(names, name)
            yield row, dict(zip(keys_by_names[names], cells.values(), strict=True))

    columns: dict[str, None] = {}
    for _, cells in rows():
        columns.update(dict.fromkeys(cells))
    return Table(name, list(columns), rows)


def with_class_names(cells: dict[str, Any], class_names: Mapping[str, list[str]]) -> dict[str, Any]:
    """A data set's row with names for class numbers. -1 is the Hub's mark for a hidden label."""
    for column, names in class_names.items():
        number = cells.get(column)
        if isinstance(number, int) and number < len(names):
            cells[column] = names[number] if number >= 0 else None
    return cells
