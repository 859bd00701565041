"""Versioned JSON, written whole or not at all."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from platformdirs import user_cache_path

from idg_lightning.errors import UserError

FORMAT = 1

Record = dict[str, Any]


def cache_folder() -> Path:
    return Path(os.environ.get("IDG_CACHE_DIR") or user_cache_path("idg_lightning"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid4().hex}.tmp")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def dump(record: Record, indent: int | None = None) -> bytes:
    """One line of ASCII unless indented, so that no text can act on a terminal or break a line."""
    return json.dumps({"format": FORMAT, **record}, indent=indent, allow_nan=False).encode() + b"\n"


def parse(content: bytes, source: object) -> Record:
    try:
        record = json.loads(content)
        version = int(record.pop("format"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{source} is damaged or not ours. Restore it, or use another file or folder.") from error
    if version > FORMAT:
        raise UserError(f"{source} has format {version}; this release reads up to {FORMAT}. Upgrade idg_lightning.")
    return record


def write_json(path: Path, record: Record) -> None:
    write_atomically(path, dump(record, indent=1))


def read_json(path: Path) -> Record:
    return parse(path.read_bytes(), path)
