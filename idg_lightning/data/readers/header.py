"""The header of a grid of cells, which may stand below titles or be absent."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import Any

from idg_lightning.data.cells import column_key, plain
from idg_lightning.data.columns import USUAL_NAMES, Columns, is_one_of
from idg_lightning.data.labels import NUMBER
from idg_lightning.data.readers.table import Row, Table, add_note, column_keys
from idg_lightning.errors import UserError

HEADER_WITHIN = 30
"""Rows of titles and notes that may stand above the header."""
SAMPLE = 2 * HEADER_WITHIN
"""Rows that are looked at to find the header."""
TOTALS = ("total", "totals", "grand total", "sum")

Grid = Sequence[Sequence[str]]
Record = tuple[int, Sequence[Any]]


@dataclass
class Header:
    names: Sequence[str]
    n_rows: int
    """The rows above the data: the header and its titles. 0 where columns go by position."""


def width(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that is filled."""
    for position in range(len(cells), 0, -1):
        if plain(cells[position - 1]):
            return position
    return 0


def find_header(grid: Grid, columns: Columns) -> Header:
    """The first row that is filled, unless it is plainly a title above a later one."""
    filled = [index for index, cells in enumerate(grid[:HEADER_WITHIN]) if width(cells)]
    if not filled:
        return Header([], 0)
    top = filled[0]
    for index in filled[1:]:
        if _is_header_below_titles(grid, index, top, columns):
            top = index
    if columns.positions and not _names_its_positions(grid[top], columns):
        n_columns = max(len(grid[top]), mode(len(grid[index]) for index in filled))
        return Header([str(position) for position in range(1, n_columns + 1)], 0)
    return Header(grid[top], top + 1)


def _is_header_below_titles(grid: Grid, index: int, top: int, columns: Columns) -> bool:
    """Whether row `index` is a better header than row `top`. One cell such as "comment" proves nothing."""
    roles = columns.roles_named(grid[index])
    top_roles = columns.roles_named(grid[top])
    if width(grid[index]) > max(map(width, grid[:index])):
        if len(roles) > len(top_roles):
            return len(roles) > 1 or _rows_below_fit(grid, index)
        lone_cell = width(grid[top]) == 1
        padded = len(grid[top]) > 1  # as a spreadsheet saves a title
        return lone_cell and (bool(roles) or padded) and _rows_below_fit(grid, index)
    if "text" in top_roles or "text" not in roles:
        return False
    set_apart = not width(grid[index - 1]) and columns.given.get("text", "text") in map(column_key, grid[index])
    return len(roles) > max(1, len(top_roles)) or (set_apart and not top_roles)


def _rows_below_fit(grid: Grid, index: int) -> bool:
    below = [cells for cells in grid[index + 1 :] if width(cells)]
    n_fitting = sum(len(cells) == len(grid[index]) and width(cells) > 1 for cells in below)
    return 2 * n_fitting > len(below)


def _names_its_positions(cells: Sequence[str], columns: Columns) -> bool:
    """Whether a row is a header although columns are chosen by position."""
    names = [column_key(cell) for cell in cells]
    if len(names) > 1 and names == [str(number) for number in range(len(names))]:  # pandas' own names
        return True
    for role, position in columns.positions.items():
        if 1 <= position <= len(names) and is_one_of(names[position - 1], USUAL_NAMES[role]):
            return True
    return False


def table_under(header: Header, name: str, records: Callable[[], Iterable[Sequence[Any]]], too_wide: str) -> Table:
    """`records` gives the rows below the header, and `too_wide` is the cure for one with too many cells."""
    names = column_keys(header.names, name)
    as_typed = [column_key(cell) for cell in header.names]
    notes = []
    if header.n_rows == 0:
        notes.append("Columns are chosen by position, so the first row is a post. If it is a header, give names.")
    elif header.n_rows > 1:
        notes.append(f"The header is row {header.n_rows} of {name}, and what stands above it is left out.")

    def rows() -> Iterator[Row]:
        for row, cells in _without_totals(enumerate(records(), header.n_rows + 1), notes):
            if len(cells) > len(names) and width(cells) > len(names):
                raise UserError(f"Row {row} of {name} has {len(cells)} cells under {len(names)} columns. {too_wide}")
            if header.n_rows and _repeats(cells, as_typed):
                add_note(notes, f"The header repeats in {name}, as where files were joined. Its copies are left out.")
            else:
                yield row, dict(zip(names, cells, strict=False))

    return Table(name, names, rows, notes=notes, system_line_breaks=True)


def _without_totals(rows: Iterable[Record], notes: list[str]) -> Iterator[Record]:
    """A spreadsheet's last row may sum the columns above it. Its sums would become classes."""
    held: list[Record] = []  # a row like that, and the empty rows after it
    for row, cells in rows:
        if width(cells):
            yield from held
            held = []
        if held or _is_totals(cells):
            held.append((row, cells))
        else:
            yield row, cells
    if held:
        add_note(notes, f"Row {held[0][0]} holds totals and is left out.")


def _is_totals(cells: Sequence[Any]) -> bool:
    if not cells or plain(cells[0]).casefold().rstrip(":") not in TOTALS:
        return False
    sums = [plain(cell) for cell in cells[1:] if plain(cell)]
    return bool(sums) and all(NUMBER.fullmatch(number) for number in sums)


def _repeats(cells: Sequence[Any], names: list[str]) -> bool:
    if len(cells) != len(names):
        return False
    return all(column_key(cell) == name for cell, name in zip(cells, names, strict=True))
