"""A run read back for the reports, a post at a time, without the model."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from idg_lightning.errors import UserError
from idg_lightning.evaluation.results import Metrics
from idg_lightning.explanation import Explanation
from idg_lightning.formats import Record
from idg_lightning.runs.migration import stored_head, upgrade_metrics, upgrade_settings
from idg_lightning.runs.run import Run


class StoredPost(NamedTuple):
    id: str
    truth: dict[int, bool]
    """Whether it is of each class, where that is known."""
    decided: list[int]
    rationale: list[float] | None
    explanations: dict[str, Explanation]
    """By method. There is at least one."""


class StoredRun:
    """Also one of `idg-explain --output`, which has no metrics."""

    def __init__(self, folder: str | Path) -> None:
        self.run = Run(folder)
        self.folder = self.run.folder
        self.settings = upgrade_settings(self.run.read("run"), self.run)
        if "classes" not in self.settings:
            raise UserError(f"{folder} holds no explanations. Give the output folder of a study or of idg-explain.")
        self.head = stored_head(self.settings)
        self.metrics = read_metrics(self.run)
        self.data = self.run.read("data")
        self.epochs: list[Record] = self.run.read("model/history").get("epochs", [])
        self.split = (self.settings.get("explain") or {}).get("split", "test")
        named = self.metrics["not_converged"] if self.metrics else self.settings["methods"]
        self.methods = [method for method in named if self.run.explanations(method)]
        self.tree_methods = [method for method in self.methods if self.settings["methods"][method]["hierarchical"]]

    def explanations(self, method: str) -> Iterator[Explanation]:
        for post_id in self.run.explanations(method):
            yield self.run.explanation(method, post_id)

    def post_ids(self) -> list[str]:
        """Of the posts that some method explained."""
        return list(dict.fromkeys(post_id for method in self.methods for post_id in self.run.explanations(method)))

    def post(self, post_id: str) -> StoredPost:
        record = self.run.posts(self.split)[post_id]
        methods = [method for method in self.methods if post_id in self.run.explanations(method)]
        return StoredPost(
            post_id,
            self.head.truth(record["label"], record.get("flags")),
            self.head.decide(record["probabilities"]),
            record["rationale"],
            {method: self.run.explanation(method, post_id) for method in methods},
        )

    def left_out(self) -> dict[str, str]:
        """Why each row gave no post, and why each method failed on a post."""
        causes = dict(self.data.get("skipped", {}))
        for key, failure in self.run.failures.items():
            method, _, post_id = key.partition("/")
            if post_id not in self.run.explanations(method):
                causes[key] = failure["cause"]
        return causes


def read_metrics(run: Run) -> Metrics | None:
    stored = run.read("metrics")
    return upgrade_metrics(stored) if stored else None
