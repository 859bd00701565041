"""One cell of a table, whichever program wrote it."""

from typing import Any

from idg_lightning.errors import UserError

MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "(null)", "\\n", "?", "-", "--", "–", "—"})
"""How R, pandas, SQL, spreadsheets and people write "no value", in lower case. `none` is often a real class."""


def to_python(cell: Any) -> Any:
    """Arrays and tuples as lists, numpy's numbers as Python's, bytes as text, and NaN as None."""
    if cell is None or type(cell) is str:
        return cell
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, list | tuple):
        return [to_python(item) for item in cell]
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            raise UserError("A cell's bytes are not UTF-8 text. Save them as UTF-8.") from None
    is_nan = isinstance(cell, float) and cell != cell
    is_pandas_na = type(cell).__name__ == "NAType"  # by name, since importing pandas is slow
    return None if is_nan or is_pandas_na else cell


def plain(cell: Any) -> str:
    """A cell as it would be typed, without the spaces around it."""
    if cell is None or cell == []:
        return ""
    return str(cell).strip()


def with_line_feeds(string: str) -> str:
    """Line breaks as Unix writes them, whichever system saved the file."""
    return string.replace("\r\n", "\n").replace("\r", "\n")


def column_key(name: object) -> str:
    """A column's name in lower case. Files that were joined keep their byte-order marks."""
    return str(name).removeprefix("\ufeff").strip().casefold()


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(50_000, "row")
    ('1 row', '50,000 rows')
    """
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
