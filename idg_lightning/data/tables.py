"""A user's file, or a `datasets` name, as numbered rows whose cells stay as typed."""

import csv
import io
import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from idg_lightning.errors import UserError, first_line

Rows = list[tuple[int, dict[str, Any]]]
"""Each row with its number as an editor or a spreadsheet shows it. Column names are in lower case."""

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"
HEADER_WITHIN = 30
"""Rows of titles and notes that may stand above the header."""


class ClassName(str):
    """A label from a data set that also states its classes' order."""

    classes: list[str]

    def __new__(cls, name: str, classes: list[str]) -> "ClassName":
        label = super().__new__(cls, name)
        label.classes = classes
        return label


def column_key(name: object) -> str:
    return str(name).strip().casefold()


def read_rows(source: str, header_names: Collection[str], config: str | None = None) -> Rows:
    """`header_names` tell the header from a title above it: the header has one of them."""
    path = Path(source).expanduser()
    kind = path.suffix.lower()
    readers = {".csv": _separated, ".tsv": _separated, ".jsonl": _json_lines, ".ndjson": _json_lines}
    if not path.is_file():
        if kind in (*readers, ".parquet", ".txt", ".json"):
            raise UserError(f"There is no file {source}. Check the path.")
        return _dataset(source, config)
    if kind == ".parquet":
        return _dataset(str(path), None)
    if kind not in (*readers, ".txt", ""):
        raise UserError(f"Cannot read {kind} files. Save {path.name} as .csv, .tsv, .jsonl, .parquet or .txt.")
    try:
        content = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path.name} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8').") from None
    if kind in readers:
        return readers[kind](content, path, header_names)
    return [(row, {"text": line}) for row, line in enumerate(content.removesuffix("\n").split("\n"), 1)]


def _separated(content: str, path: Path, header_names: Collection[str]) -> Rows:
    csv.field_size_limit(2**31 - 1)
    lines = content.split("\n")
    headers = [
        (index, -len(cells), separator)
        for separator in (NO_SEPARATOR, *SEPARATORS)
        for index, line in enumerate(lines[:HEADER_WITHIN])
        if len(cells := _names(line, separator)) > 1 or separator == NO_SEPARATOR
        if any(cell in header_names for cell in cells)
    ]
    if not headers:
        raise UserError(
            f"{path.name} has no column named {next(iter(header_names), 'text')}; it starts with {lines[0][:80]!r}. "
            "Name the column with data.columns.text=NAME, or --text-column NAME."
        )
    top, _, separator = min(headers)
    names = _names(lines[top], separator)
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{path.name} has two columns named {twice[0]!r}. Rename one.")
    rows = []
    spaced = all(name.startswith(" ") for name in lines[top].split(separator)[1:]) and len(names) > 1
    for row, cells in enumerate(_records(lines, top + 1, separator, spaced, path), top + 2):
        if any(cell.strip() for cell in cells[len(names) :]):
            raise UserError(
                f"Row {row} of {path.name} has {len(cells)} cells under {len(names)} columns. "
                f"Put quotes around texts that hold {separator!r}."
            )
        if list(map(column_key, cells)) != names:  # a header repeats where files were joined
            rows.append((row, dict(zip(names, cells + [""] * len(names), strict=False))))
    return rows


def _names(line: str, separator: str) -> list[str]:
    return [column_key(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _records(lines: list[str], lines_above: int, separator: str, spaced: bool, path: Path) -> list[list[str]]:
    body = "\n".join(lines[lines_above:])
    reader = csv.reader(io.StringIO(body), delimiter=separator, strict=True, skipinitialspace=spaced)
    try:
        return list(reader)
    except csv.Error as error:
        if path.suffix.lower() == ".tsv":  # most tools write these without quoting, so a quote is just text
            return list(csv.reader(io.StringIO(body), delimiter=separator, quoting=csv.QUOTE_NONE))
        raise UserError(
            f"{path.name} has a stray quote at or before line {reader.line_num + lines_above} ({error}). "
            "Put that text in quotes, and double the quotes inside it."
        ) from error


def _json_lines(content: str, path: Path, header_names: Collection[str]) -> Rows:
    rows = []
    for row, line in enumerate(content.split("\n"), 1):
        try:
            if line.strip():
                rows.append((row, {column_key(name): cell for name, cell in json.loads(line).items()}))
        except (ValueError, AttributeError) as error:
            raise UserError(f"Line {row} of {path.name} is not a JSON object. Write one object a line.") from error
    return rows


def _dataset(source: str, config: str | None) -> Rows:
    import datasets
    from pyarrow import parquet

    datasets.disable_progress_bars()
    try:
        if Path(source).is_file():  # load_dataset would leave a copy of the user's texts in its cache
            splits = {"all": datasets.Dataset(parquet.read_table(source))}
        else:
            splits = datasets.load_dataset(source, config)
    except Exception as error:  # the hub, the builders and Arrow raise their own types
        raise UserError(
            f"Cannot read {source} ({first_line(error)}). Give a file, or the name of a data set on the Hub."
        ) from error
    return list(enumerate((row for split, table in splits.items() for row in _named(table, split, len(splits))), 1))


def _named(table: Any, split: str, n_splits: int) -> Iterator[dict[str, Any]]:
    """Rows with class names for class numbers; -1 is the Hub's mark for a hidden label."""
    classes = {name: feature.names for name, feature in table.features.items() if hasattr(feature, "names")}
    for row in table:
        for name, names in classes.items():
            row[name] = ClassName(names[row[name]], names) if row[name] is not None and row[name] >= 0 else None
        yield ({"split": split} if n_splits > 1 else {}) | {column_key(name): cell for name, cell in row.items()}
