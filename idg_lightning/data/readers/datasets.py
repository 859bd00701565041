"""A data set on the Hugging Face Hub, or a folder laid out like one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from idg_lightning.data.cells import column_key
from idg_lightning.data.columns import Columns
from idg_lightning.data.readers.formats import READERS, read_file
from idg_lightning.data.readers.table import Row, Table, add_note, column_keys, with_class_names
from idg_lightning.data.readers.text_file import format_of
from idg_lightning.errors import UserError, first_line


def read_dataset(source: str, columns: Columns, config: str | None) -> Table:
    import datasets

    datasets.disable_progress_bars()
    parts = []
    try:
        builder = datasets.load_dataset_builder(source, config)
        if _is_plain_files(builder, source):
            paths = datasets.DownloadManager().download(dict(builder.config.data_files))
        else:
            paths = {}
            # Without these options pandas, which reads CSV for `datasets`, would drop texts such as NA.
            options = {"keep_default_na": False, "na_values": [""]} if builder.name == "csv" else {}
            for split, dataset in datasets.load_dataset(source, config, **options).items():
                parts.append((str(split), _table(dataset, source)))
    except Exception as error:  # the hub, the builders and Arrow raise their own types
        raise UserError(
            f"Cannot read {source} ({first_line(error)}). Give a file, or the name of a data set on the Hub."
        ) from error
    for split, split_paths in paths.items():
        for path in split_paths:
            parts.append((str(split), read_file(Path(path), columns)))
    return _join(source, parts)


def _is_plain_files(builder: Any, source: str) -> bool:
    """Whether the files say all there is to know. Then they are read as any file is, with no guess at types."""
    kinds = ("csv", "json", "text", "parquet") if Path(source).is_dir() else ("csv",)
    described = builder.info.features or any(getattr(builder.config, key, None) for key in ("column_names", "field"))
    if builder.name not in kinds or described:
        return False
    for paths in builder.config.data_files.values():
        if any(format_of(Path(path)) not in READERS for path in paths):
            return False
    return True


def _table(dataset: Any, source: str) -> Table:
    names = column_keys(dataset.column_names, source)
    class_names = {}
    for column, feature in dataset.features.items():
        if hasattr(feature, "names"):
            class_names[column_key(column)] = feature.names

    def rows() -> Iterator[Row]:
        for row, cells in enumerate(dataset, 1):
            yield row, with_class_names(dict(zip(names, cells.values(), strict=True)), class_names)

    return Table(source, names, rows, class_names)


def _join(source: str, parts: list[tuple[str, Table]]) -> Table:
    """One table, numbered through, with a split column if there are several splits."""
    several_splits = len({split for split, _ in parts}) > 1
    names: dict[str, None] = {}
    class_names: dict[str, list[str]] = {}
    notes: list[str] = []
    for _, part in parts:
        names.update(dict.fromkeys(part.columns))
        class_names.update(part.class_names)
    if several_splits:
        names["split"] = None

    def objects() -> Iterator[dict[str, Any]]:
        for split, part in parts:
            for _, cells in part.rows():
                if cells:  # an empty line is no row of a data set
                    yield {"split": split, **cells} if several_splits else cells
            for note in part.notes:
                add_note(notes, note)

    system_line_breaks = any(part.system_line_breaks for _, part in parts)
    return Table(source, list(names), lambda: enumerate(objects(), 1), class_names, notes, system_line_breaks)
