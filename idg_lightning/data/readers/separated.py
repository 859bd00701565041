"""CSV and TSV."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from idg_lightning.data.columns import Columns
from idg_lightning.data.readers.header import SAMPLE, Header, find_header, table_under
from idg_lightning.data.readers.table import Table
from idg_lightning.data.readers.text_file import format_of, lines_of
from idg_lightning.errors import UserError

SEPARATORS = "\t;|,"
"""Those that are rare inside texts come first, and win a tie."""
NO_SEPARATOR = "\x1f"
"""Stands in for the separator of a single column, whose texts may hold all the others."""
LARGEST_CELL = 2**31 - 1


@dataclass
class Layout:
    separator: str
    header: Header
    spaced: bool
    """Whether a space follows each separator."""


def read_separated(path: Path, columns: Columns, separators: str = SEPARATORS) -> Table:
    layout = find_layout(list(islice(lines_of(path), SAMPLE)), columns, separators)
    one_column_tsv = layout.separator == NO_SEPARATOR and format_of(path) == ".tsv"
    quoted = True
    if layout.separator == "\t" or one_column_tsv:
        quoted = _tabs_are_quoted(path, layout)

    def records() -> Iterator[list[str]]:
        reader = _reader(path, layout, quoted)
        try:
            yield from reader
        except csv.Error as error:
            raise _stray_quote(path, reader.line_num + layout.header.n_rows) from error

    return table_under(layout.header, str(path), records, f"Put quotes around texts that hold {layout.separator!r}.")


def find_layout(lines: Sequence[str], columns: Columns, separators: str = SEPARATORS) -> Layout:
    """The separator under which the header names most roles, or else under which most lines are alike."""
    csv.field_size_limit(LARGEST_CELL)
    layouts = []
    for separator in separators:
        grid = [_cells(line, separator) for line in lines]
        header = find_header(grid, columns)
        n_columns = len(header.names)
        n_roles = len(columns.roles_named(header.names)) if header.n_rows else 0
        n_alike = sum(len(cells) == n_columns for cells in grid) if n_columns > 1 else 0
        most_are_alike = 2 * n_alike >= sum(map(bool, grid))
        rank = (n_roles, n_columns if n_roles else 0, n_alike if most_are_alike else 0)
        layouts.append((rank, separator, header))
    _, separator, header = max(layouts, key=lambda layout: layout[0])
    if len(header.names) <= 1:
        # Only a header can say that tabs belong to the texts.
        tabs_separate = header.n_rows == 0 and any("\t" in line.strip() for line in lines)
        return Layout("\t" if tabs_separate else NO_SEPARATOR, header, spaced=False)
    first_line = lines[max(header.n_rows - 1, 0)]
    spaced = separator in first_line and all(cell.startswith(" ") for cell in first_line.split(separator)[1:])
    return Layout(separator, header, spaced)


def _cells(line: str, separator: str) -> list[str]:
    """One line's cells, read apart from the others so that a quote in a title cannot swallow the header."""
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    quote_stays_open = bool(cells) and cells[-1].endswith(("\n", "\r"))
    if separator == "\t" and quote_stays_open:
        return line.rstrip("\r\n").split("\t")
    return cells


def _reader(path: Path, layout: Layout, quoted: bool) -> Any:
    lines = islice(lines_of(path), layout.header.n_rows, None)
    if quoted:
        return csv.reader(lines, delimiter=layout.separator, strict=True, skipinitialspace=layout.spaced)
    return csv.reader(lines, delimiter=layout.separator, quoting=csv.QUOTE_NONE)


def _tabs_are_quoted(path: Path, layout: Layout) -> bool:
    """Spreadsheets and pandas quote cells between tabs. Most other tools do not, and then a quote is just text."""
    n_columns = len(layout.header.names)
    reader = _reader(path, layout, quoted=True)
    try:
        if not any(_joins_whole_rows(cells, n_columns) for cells in reader):
            return True
        ambiguous = n_columns == 1
    except csv.Error:
        ambiguous = False
    if ambiguous or any(_is_part_of_a_row(cells, n_columns) for cells in _reader(path, layout, quoted=False)):
        raise UserError(
            f"In {path.name}, a quote at or before line {reader.line_num + layout.header.n_rows} may be part of a "
            "text or may join several lines into one. Save the file as .csv or .jsonl, where that is clear."
        )
    return False


def _joins_whole_rows(cells: list[str], n_columns: int) -> bool:
    """Whether a quoted cell runs from one line to another that each have all their columns."""
    lines = "\t".join(cells).replace("\r", "\n").split("\n")
    return len(lines) > 1 and lines[0].count("\t") == lines[-1].count("\t") == n_columns - 1


def _is_part_of_a_row(cells: list[str], n_columns: int) -> bool:
    return len(cells) < n_columns and "".join(cells).count('"') % 2 == 1


def _stray_quote(path: Path, line: int) -> UserError:
    return UserError(
        f"{path.name} has a stray quote at or before line {line}. "
        "Put that text in quotes, and double the quotes inside it."
    )
