"""A user's file, a folder of splits or a `datasets` name, as numbered rows whose cells stay as typed."""

from pathlib import Path

from idg_lightning.data.columns import Columns
from idg_lightning.data.readers.datasets import read_dataset
from idg_lightning.data.readers.formats import READERS, read_file
from idg_lightning.data.readers.table import Table
from idg_lightning.data.readers.text_file import format_of
from idg_lightning.errors import UserError


def open_table(source: str, columns: Columns, config: str | None = None) -> Table:
    path = Path(source).expanduser()
    if path.is_file():
        return read_file(path, columns)
    if path.suffix and format_of(path) in READERS and not path.is_dir():
        raise UserError(f"There is no file {source}. Check the path.")
    return read_dataset(str(path) if path.is_dir() else source, columns, config)
