"""JSON Lines that only grow, keyed by `id`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from glob import escape
from pathlib import Path

from idg_lightning.errors import UserError
from idg_lightning.formats import Record, dump, parse, replacing


class Journal(Mapping[str, Record]):
    """Each rank appends to a file of its own and reads them all. Only positions are held in memory.

    A last line without its line break was torn by a crash: it is ignored, and cut before the next append.
    """

    def __init__(self, path: Path, rank: int = 0) -> None:
        self.path = path
        self.own = path.with_name(f"{path.name}.rank{rank}") if rank else path
        self.places: dict[str, tuple[Path, int]] = {}
        self.read_to: dict[Path, int] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in what has been appended since the last look."""
        for part in self._parts():
            with part.open("rb") as file:
                position = file.seek(self.read_to.get(part, 0))
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    if line.strip():
                        self.places[_id_of(line, part)] = part, position
                    position += len(line)
            self.read_to[part] = position

    def append(self, records: Iterable[Record]) -> None:
        lines = [(record["id"], dump(record)) for record in records]
        if not lines:
            return
        self.own.parent.mkdir(parents=True, exist_ok=True)
        position = self.read_to.get(self.own, 0)
        with self.own.open("ab") as file:
            file.truncate(position)
            file.write(b"".join(line for _, line in lines))
            file.flush()
            os.fsync(file.fileno())
        for key, line in lines:
            self.places[key] = self.own, position
            position += len(line)
        self.read_to[self.own] = position

    def consolidate(self, order: Iterable[str]) -> None:
        """Merge the ranks' files into one, with a line for each id: those of `order` first."""
        self.refresh()
        if not self.places:
            return
        with replacing(self.path) as scratch, scratch.open("wb") as file:
            file.writelines(self._line(key) for key in dict.fromkeys([*order, *self]) if key in self)
        for part in set(self._parts()) - {self.path}:
            part.unlink()
        self.places = {}
        self.read_to = {}
        self.refresh()

    def __getitem__(self, key: str) -> Record:
        return parse(self._line(key), self.path)

    def __contains__(self, key: object) -> bool:
        return key in self.places

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)

    def _line(self, key: str) -> bytes:
        part, position = self.places[key]
        with part.open("rb") as file:
            file.seek(position)
            return file.readline()

    def _parts(self) -> list[Path]:
        name = escape(self.path.name)
        return [*self.path.parent.glob(name), *sorted(self.path.parent.glob(f"{name}.rank[0-9]*"))]


def _id_of(line: bytes, source: Path) -> str:
    record = parse(line, source)
    if "id" not in record:
        raise UserError(f"{source} has a line without an id. Restore the file, or remove that line.")
    return record["id"]
