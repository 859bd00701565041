"""Everything that a run's folder holds for the reports."""

from functools import cached_property
from pathlib import Path

from idg_lightning.errors import UserError
from idg_lightning.explanation import Explanation
from idg_lightning.storage.files import Record
from idg_lightning.storage.run import Run


class Results:
    """Also of `idg-explain --output`, which has no metrics."""

    def __init__(self, folder: str | Path) -> None:
        self.run = Run(folder)
        self.folder, self.settings = self.run.folder, self.run.read("run")
        if "classes" not in self.settings:
            raise UserError(f"{folder} holds no explanations. Give the output folder of a study or of idg-explain.")
        self.metrics, self.data = self.run.read("metrics"), self.run.read("data")
        self.epochs: list[Record] = self.run.read("model/history").get("epochs", [])
        self.classes: list[str] = self.settings["classes"]
        self.methods = list(self.metrics.get("not_converged") or self.settings["methods"])

    @cached_property
    def explanations(self) -> dict[str, dict[str, Explanation]]:
        """By method and post."""
        return {
            method: {post_id: self.run.explanation(method, post_id) for post_id in self.run.explanations(method)}
            for method in self.methods
        }

    @cached_property
    def posts(self) -> dict[str, Record]:
        """Those that some method explained."""
        stored = self.run.posts(self.metrics.get("split", "test"))
        return {key: stored[key] for key in dict.fromkeys(key for own in self.explanations.values() for key in own)}

    @cached_property
    def tree_methods(self) -> list[str]:
        return [method for method in self.methods if self.settings["methods"][method]["hierarchical"]]
