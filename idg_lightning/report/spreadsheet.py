"""CSV files that are safe to open."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from idg_lightning.formats import replacing
from idg_lightning.text.literal import literal_lines

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        for row in rows:
            writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in row])


def _inert(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a text as a formula."""
    cell = literal_lines(cell)
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) else cell
