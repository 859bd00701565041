"""JSON Lines, and a JSON array. Either is found under either suffix."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from idg_lightning.data.columns import Columns
from idg_lightning.data.readers.table import Row, Table, table_of
from idg_lightning.data.readers.text_file import format_of, lines_of
from idg_lightning.errors import UserError

SURROGATE = re.compile("[\ud800-\udfff]")
REPLACEMENT = "\N{REPLACEMENT CHARACTER}"
EXPECTED = 'Write one object a line, or one array of objects, as in [{"text": "..."}].'


def read_json(path: Path, columns: Columns) -> Table:
    first_line = next((line for line in lines_of(path) if line.strip()), "")
    array = _array(path) if first_line.lstrip().startswith("[") else None
    mended_rows: set[int] = set()

    def objects() -> Iterator[Row]:
        for row, item in _lines(path) if array is None else enumerate(array, 1):
            if isinstance(item, str):
                item = {"text": item}
            if not isinstance(item, dict):
                raise UserError(f"Row {row} of {path.name} is not a JSON object. {EXPECTED}")
            mended = {name: _mend(cell) for name, cell in item.items()}
            if mended != item:
                mended_rows.add(row)
            yield row, mended

    table = table_of(str(path), objects)
    if array is None and format_of(path) == ".json":
        _refuse_one_object(table)
    if mended_rows:
        table.notes.append(
            f"Half an emoji's escape is read as U+FFFD in {len(mended_rows):,} of the rows, "
            f"first in row {min(mended_rows)}."
        )
    return table


def _array(path: Path) -> list[Any]:
    try:
        return json.loads("".join(lines_of(path)), strict=False)
    except json.JSONDecodeError as error:
        raise UserError(f"Line {error.lineno} of {path.name} is not valid JSON ({error.msg}). {EXPECTED}") from error


def _lines(path: Path) -> Iterator[tuple[int, Any]]:
    for row, line in enumerate(lines_of(path), 1):
        try:
            if line.strip():
                yield row, json.loads(line.removeprefix("\ufeff"), strict=False)  # joined files keep their marks
        except json.JSONDecodeError as error:
            raise UserError(f"Line {row} of {path.name} is not a JSON object. {EXPECTED}") from error


def _mend(cell: Any) -> Any:
    """A text that was cut inside an emoji ends in half of its escape. One character replaces it, so offsets hold."""
    if isinstance(cell, str):
        return SURROGATE.sub(REPLACEMENT, cell)
    if isinstance(cell, list):
        return [_mend(item) for item in cell]
    return cell


def _refuse_one_object(table: Table) -> None:
    """In {"text": ["a", "b"]}, the list is more likely a column of texts than one text's words."""
    rows = iter(table.rows())
    first = next(rows, None)
    if first and next(rows, None) is None and all(isinstance(cell, list | dict) for cell in first[1].values()):
        raise UserError(f"{table.name} is one JSON object of lists or objects. {EXPECTED}")
