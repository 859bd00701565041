"""A run read back for the reports, a post at a time, without the model."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

from idg_lightning.errors import UserError
from idg_lightning.evaluation.results import GroupScores, Metrics
from idg_lightning.evaluation.swaps import Swaps
from idg_lightning.explanation import Explanation
from idg_lightning.formats import Record
from idg_lightning.runs.migration import stored_head, upgrade_metrics, upgrade_settings
from idg_lightning.runs.run import Run


class StoredPost(NamedTuple):
    id: str
    text: str
    probabilities: list[float]
    """Empty if the model could not read it."""
    groups: list[str]
    is_cut: bool
    truth: dict[int, bool]
    """Whether it is of each class, where that is known."""
    decided: list[int]
    rationale: list[float] | None
    explanations: dict[str, Explanation]
    """By method, with the flip if one was searched for."""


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
        self.groups: GroupScores = self.metrics["groups"] if self.metrics else self.run.read("groups").get("groups", {})
        self.swaps = cast(Swaps, self.run.read("swaps")) or None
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
        explanations = {method: self._with_flip(self.run.explanation(method, post_id)) for method in methods}
        probabilities = record["probabilities"] or []
        return StoredPost(
            post_id,
            record["text"],
            probabilities,
            record.get("groups") or record.get("communities", []),
            record.get("cut", any(one.is_cut for one in explanations.values())),
            self.head.truth(record["label"], record.get("flags")),
            self.head.decide(probabilities) if probabilities else [],
            record["rationale"],
            explanations,
        )

    def posts(self) -> Iterator[StoredPost]:
        """Also those that no method explained."""
        return map(self.post, self.run.posts(self.split))

    def by_class(self, explanation: Explanation) -> dict[int, Explanation]:
        """This explanation, and then those of its post and method for other classes."""
        found = {self.head.labels.index(explanation.label): explanation}
        if self.run.other_classes(explanation.method):
            for index in range(len(self.head.labels)):
                if index not in found and (other := self.run.for_other_class(explanation, index)):
                    found[index] = other
        return found

    def mirrors(self, method: str) -> bool:
        """Whether its scores for a class are those for the opposite class, negated. A softmax's logits are not."""
        return not self.head.softmax or self.settings["methods"][method].get("output") != "logit"

    def _with_flip(self, explanation: Explanation) -> Explanation:
        post_id = str(explanation.id)
        return explanation.with_flip(self.run.flip(post_id)) if post_id in self.run.flips else explanation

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
