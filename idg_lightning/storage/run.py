"""A run's folder: where each result lives, and the record that keeps stale work from being reused."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from idg_lightning.errors import UserError
from idg_lightning.explanation import Explanation
from idg_lightning.storage.files import Record, read_json, write_json
from idg_lightning.storage.journal import Journal

WORK = ("checkpoints", "model", "predictions", "explanations", "metrics.json")
DESCRIPTIONS = ("config.yaml", "data.json", "environment.json", "figures", "report.html", "timing.json")


class Run:
    def __init__(self, folder: str | Path, rank: int = 0) -> None:
        self.folder, self.rank = Path(folder), rank
        self._journals: dict[str, Journal] = {}

    def journal(self, name: str) -> Journal:
        if name not in self._journals:
            self._journals[name] = Journal(self.folder / f"{name}.jsonl", self.rank)
        return self._journals[name]

    def posts(self, split: str) -> Journal:
        """Each post with its human labels and the model's probabilities."""
        return self.journal(f"predictions/{split}")

    def explanations(self, method: str) -> Journal:
        return self.journal(f"explanations/{method}")

    def explanation(self, method: str, post_id: str) -> Explanation:
        return Explanation.from_dict(self.explanations(method)[post_id])

    def has_tried(self, method: str, post_id: str) -> bool:
        return post_id in self.explanations(method) or f"{method}/{post_id}" in self.failures

    @property
    def failures(self) -> Journal:
        return self.journal("failures")

    @property
    def masks(self) -> Journal:
        return self.journal("masks")

    def read(self, name: str) -> Record:
        """A JSON file of the run; empty if it was not written."""
        path = self.folder / f"{name}.json"
        return read_json(path) if path.exists() else {}

    def write(self, name: str, record: Record) -> None:
        write_json(self.folder / f"{name}.json", record)

    def consolidate(self, order: Sequence[str], split: str, methods: Iterable[str]) -> None:
        """Leave each journal as one file in the data's order, whatever ranks and restarts wrote it."""
        for journal in (self.posts(split), self.failures, self.masks, *map(self.explanations, methods)):
            journal.consolidate(order)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock when its process dies, so a killed run never blocks its successor."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder.resolve() / ".lock", blocking=False, is_singleton=True)
        try:
            lock.acquire()
        except Timeout:
            raise UserError(f"Another run is writing to {self.folder}. Wait for it, or use another folder.") from None
        try:
            yield
        finally:
            lock.release()

    def forget_if_empty(self) -> None:
        """A command that stopped before it made anything binds nobody to its settings."""
        if self._present(["run.json"]) and not self._present(WORK):
            self.write("run", {})

    def _present(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if (self.folder / name).exists()]

    def require(self, **settings: Any) -> None:
        """Record what makes this run's results, or stop if the stored results were made otherwise."""
        stored = self.read("run")
        if not self._present(["run.json"]) and (foreign := self._present(WORK + DESCRIPTIONS)):
            raise UserError(f"{self.folder} holds {foreign[0]}, but no run.json to say it is ours. Use another folder.")
        wanted = json.loads(json.dumps(settings))
        differences = list(_differences(stored, wanted))
        if differences:
            raise UserError(
                f"{self.folder} holds work made with other settings: {'; '.join(differences)}. "
                "Repeat the earlier settings, or use another folder."
            )
        if (merged := _merge(stored, wanted)) != stored:
            self.write("run", merged)


def _differences(stored: Record, wanted: Record, prefix: str = "") -> Iterator[str]:
    """`methods` may gain entries; any other setting must be as it was."""
    open_ended = prefix in ("", "methods.")
    for key in sorted(stored.keys() & wanted.keys() if open_ended else stored.keys() | wanted.keys()):
        old, new = stored.get(key), wanted.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _differences(old, new, f"{prefix}{key}.")
        elif old != new:
            yield f"{prefix}{key} was {old}, and is now {new}"


def _merge(stored: Record, wanted: Record) -> Record:
    return {**stored, **wanted, "methods": {**stored.get("methods", {}), **wanted.get("methods", {})}}
