"""A Parquet file, read a batch at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from idg_lightning.data.cells import column_key
from idg_lightning.data.columns import Columns
from idg_lightning.data.readers.table import Row, Table, column_keys, with_class_names
from idg_lightning.errors import UserError, first_line

BATCH_SIZE = 1024


def read_parquet(path: Path, columns: Columns) -> Table:
    with _opened(path) as file:
        schema = file.schema_arrow
    names = column_keys(schema.names, str(path))
    class_names = _class_names(schema.metadata or {})

    def objects() -> Iterator[dict[str, Any]]:
        with _opened(path) as file:
            for batch in file.iter_batches(BATCH_SIZE):
                yield from batch.rename_columns(names).to_pylist()

    def rows() -> Iterator[Row]:
        for row, cells in enumerate(objects(), 1):
            yield row, with_class_names(cells, class_names)

    return Table(str(path), names, rows, class_names)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path) as file:
            yield file
    except (ArrowException, OSError, UnicodeDecodeError) as error:
        raise UserError(f"Cannot read {path.name} ({first_line(error)}). Save it again as Parquet.") from error


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """`datasets` keeps a ClassLabel's names in the file's metadata."""
    features = json.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    class_names = {}
    for column, feature in features.items():
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
            class_names[column_key(column)] = feature["names"]
    return class_names
