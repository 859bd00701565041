"""A .txt file, or one without a suffix: one text a line, unless it is really a table."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from idg_lightning.data.columns import Columns, how_to_name
from idg_lightning.data.readers.header import SAMPLE
from idg_lightning.data.readers.separated import find_layout, read_separated
from idg_lightning.data.readers.table import Row, Table
from idg_lightning.data.readers.text_file import lines_of
from idg_lightning.errors import UserError

LABELLED_LINE = re.compile(r"__label__\S+ .*|-?\d[,;].*\D.*|.*\D[,;]-?\d")
"""fastText's, or one that starts or ends with a digit behind a separator."""
TABBED_SHARE = 0.25
"""Tabs in this share of the lines are columns. It is low, since labels may be blank and texts may span lines."""


def read_lines(path: Path, columns: Columns) -> Table:
    if _has_header(path, columns):
        return read_separated(path, columns)
    if _has_tab_columns(path):
        if not columns.given:
            raise UserError(
                f"{path.name} has columns between tabs, and no header names the text. Choose columns by position, "
                f"as in {how_to_name('text', '2')} and {how_to_name('label', '1')}, or by name if there is a header. "
                "If each line is one text, replace its tabs with spaces."
            )
        return read_separated(path, columns, "\t")
    if max(columns.positions.values(), default=1) > 1:
        return read_separated(path, columns)
    if not columns.given and _has_labels_in_lines(path):
        raise UserError(
            f"Every line of {path.name} seems to hold a label beside its text. Choose columns by position, as in "
            f"{how_to_name('text', '1')} and {how_to_name('label', '2')}; save fastText's labels as a column first."
        )

    def rows() -> Iterator[Row]:
        for row, line in enumerate(lines_of(path), 1):
            yield row, {"text": line.rstrip("\r\n")}

    return Table(str(path), ["text"], rows)


def _has_header(path: Path, columns: Columns) -> bool:
    """Prose has commas too, so only a tab or a second role makes a line with a text's usual name a header."""
    layout = find_layout(list(islice(lines_of(path), SAMPLE)), columns)
    if layout.header.n_rows == 0 or len(layout.header.names) < 2:
        return False
    roles = columns.roles_named(layout.header.names)
    return "text" in roles and (layout.separator == "\t" or len(roles) > 1 or "text" in columns.given)


def _has_labels_in_lines(path: Path) -> bool:
    lines = [line.strip() for line in islice(lines_of(path), SAMPLE) if line.strip()]
    return len(lines) > 1 and all(map(LABELLED_LINE.fullmatch, lines))


def _has_tab_columns(path: Path) -> bool:
    """Whether tabs are the rule. One that only indents or ends a line separates nothing."""
    n_lines = 0
    n_with_tab = 0
    for line in lines_of(path):
        if content := line.strip():
            n_lines += 1
            n_with_tab += "\t" in content
    if n_with_tab == 1:
        return n_lines == 1
    return n_with_tab > 0 and n_with_tab >= TABBED_SHARE * n_lines
