"""An .xlsx workbook."""

import warnings
from pathlib import Path
from typing import Any

from idg_lightning.data.cells import plain
from idg_lightning.data.columns import Columns
from idg_lightning.data.readers.header import SAMPLE, find_header, table_under
from idg_lightning.data.readers.table import Table
from idg_lightning.errors import UserError, first_line


def read_excel(path: Path, columns: Columns) -> Table:
    """The first sheet that has a text column, since a cover sheet may come before it."""
    sheets = _sheets(path)
    if not sheets:
        return Table(str(path), [], list)
    headers = {}
    for title, records in sheets.items():
        grid = [list(map(plain, cells)) for cells in records[:SAMPLE]]
        headers[title] = find_header(grid, columns)
    with_text = [title for title in sheets if "text" in columns.roles_named(headers[title].names)]
    chosen = (with_text or list(sheets))[0]
    header = headers[chosen]
    table = table_under(header, str(path), lambda: sheets[chosen][header.n_rows :], "Give each column a name.")
    if others := [title for title in sheets if title != chosen]:
        table.notes.append(f"The sheet {chosen!r} is read, and these are left out: {', '.join(others)}.")
    return table


def _sheets(path: Path) -> dict[str, list[list[Any]]]:
    """The cells of each visible sheet that has any."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            workbook = openpyxl.load_workbook(path, data_only=True)
    except Exception as error:  # zipfile, the XML parser and openpyxl raise their own types
        raise UserError(f"Cannot read {path.name} ({first_line(error)}). Save it again as .xlsx or .csv.") from error
    sheets = {}
    for sheet in workbook.worksheets:
        records = []
        for cells in sheet.iter_rows(values_only=True):
            # Excel stores a carriage return as _x000D_.
            records.append([unescape(cell) if isinstance(cell, str) else cell for cell in cells])
        if records and sheet.sheet_state == "visible":
            sheets[sheet.title] = records
    return sheets
