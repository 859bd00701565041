"""A run's folder: where each result lives."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from idg_lightning.edit import Edit
from idg_lightning.errors import UserError
from idg_lightning.explanation import Explanation
from idg_lightning.formats import Record, read_json, write_json
from idg_lightning.runs.journal import Journal


class Run:
    def __init__(self, folder: str | Path, rank: int = 0) -> None:
        self.folder = Path(folder)
        self.rank = rank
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

    def other_classes(self, method: str) -> Journal:
        """Explanations for the classes that a post's own is not for, by `<class index>/<post id>`."""
        return self.journal(f"other_classes/{method}")

    def for_other_class(self, explanation: Explanation, index: int) -> Explanation | None:
        """None too for one that is left over from other settings of the method."""
        record = self.other_classes(explanation.method).get(f"{index}/{explanation.id}")
        if record is None or record["settings"] != explanation.settings:
            return None
        return Explanation.from_dict({**record, "id": explanation.id})

    @property
    def failures(self) -> Journal:
        """By `<method>/<post id>`. A post that has an explanation since is no longer a failure."""
        return self.journal("failures")

    @property
    def masks(self) -> Journal:
        return self.journal("masks")

    @property
    def flips(self) -> Journal:
        return self.journal("flips")

    def flip(self, post_id: str) -> Edit | None:
        """Of a post in `flips`. None if the search found none."""
        record = self.flips[post_id]["flip"]
        return record and Edit.from_dict(record)

    def read(self, name: str) -> Record:
        """A JSON file of the run; empty if it was not written."""
        path = self.folder / f"{name}.json"
        return read_json(path) if path.exists() else {}

    def write(self, name: str, record: Record) -> None:
        write_json(self.folder / f"{name}.json", record)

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
