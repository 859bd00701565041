"""Parse each text once, across runs and across parallel jobs."""

import hashlib
from collections.abc import Sequence
from typing import Any

from filelock import FileLock

from idg_lightning.formats import cache_folder
from idg_lightning.runs.code import fingerprint_of_code
from idg_lightning.runs.journal import Journal
from idg_lightning.text.parsers import Parser
from idg_lightning.text.parsers.base import WordVectors
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Text

VERSION = 2
"""Raised whenever a parser gives other trees under the same settings."""


class CachedParser(Parser):
    """The cache holds hashes and spans, and none of the text. `model` identifies the explained model."""

    def __init__(self, parser: Parser, model: object) -> None:
        self.parser = parser
        self.name = parser.name
        self.code = fingerprint_of_code(parser)
        maker = VERSION, self.settings(), model if parser.uses_model else None
        self.path = cache_folder() / "trees" / f"{parser.name}-{_hash(maker)}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.lock = FileLock(self.path.with_suffix(".lock"))
        with self.lock:
            self.journal = Journal(self.path)

    def settings(self) -> dict[str, Any]:
        return self.parser.settings() | self.code

    def use_device(self, device: str) -> None:
        self.parser.use_device(device)

    def parse(self, texts: Sequence[Text], word_vectors: WordVectors) -> list[Tree]:
        keys = [_hash((text.string, text.spans)) for text in texts]
        with self.lock:
            self.journal.refresh()
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self.journal}
        # Outside the lock: ranks would otherwise parse in turn.
        trees = self.parser.parse(list(new.values()), word_vectors) if new else []
        with self.lock:
            self.journal.refresh()
            parsed = zip(new, trees, strict=True)
            self.journal.append({"id": key, "spans": tree.spans} for key, tree in parsed if key not in self.journal)
        return [Tree.over(len(text), self.journal[key]["spans"]) for key, text in zip(keys, texts, strict=True)]


def _hash(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:32]
