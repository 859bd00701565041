"""Which reader a file's name calls for."""

from pathlib import Path

from idg_lightning.data.columns import Columns
from idg_lightning.data.readers.excel import read_excel
from idg_lightning.data.readers.json_objects import read_json
from idg_lightning.data.readers.lines import read_lines
from idg_lightning.data.readers.parquet import read_parquet
from idg_lightning.data.readers.separated import read_separated
from idg_lightning.data.readers.table import Table
from idg_lightning.data.readers.text_file import format_of
from idg_lightning.errors import UserError

READERS = {
    ".csv": read_separated,
    ".tsv": read_separated,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".json": read_json,
    ".txt": read_lines,
    "": read_lines,
    ".xlsx": read_excel,
    ".parquet": read_parquet,
}


def read_file(path: Path, columns: Columns) -> Table:
    suffix = format_of(path)
    if suffix not in READERS:
        raise UserError(
            f"Cannot read {suffix} files. Save {path.name} as .csv, .tsv, .xlsx, .jsonl, .json, .parquet or .txt."
        )
    return READERS[suffix](path, columns)
