"""Score the explanations of each test batch, and write `metrics.json`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lightning import Callback, LightningModule, Trainer

from idg_lightning.callbacks.explain import explain_before
from idg_lightning.choices import REMOVALS
from idg_lightning.data.batches import Batch
from idg_lightning.errors import UserError, require_choice
from idg_lightning.metrics.evaluation import PROTOCOLS
from idg_lightning.metrics.masking import record_masks
from idg_lightning.metrics.summary import summarise
from idg_lightning.scoring.masks import filler_id
from idg_lightning.storage.files import Record


class Evaluate(Callback):
    """Goes after an `Explain` among the Trainer's callbacks, and leaves its result in `metrics` on rank 0.

    The run fails if more than the share `max_failures` of the posts, and more than one, fail or do not converge.
    `high_order` names the methods that get the high-order metrics, which take most of the time; by default, all do.
    """

    def __init__(
        self,
        protocol: str = "thesis",
        removal: str = "pad",
        max_failures: float = 0.2,
        high_order: Sequence[str] | None = None,
    ) -> None:
        require_choice("evaluate.protocol", protocol, PROTOCOLS)
        require_choice("evaluate.removal", removal, REMOVALS)
        if not isinstance(high_order, list | tuple | None):
            raise UserError(f"evaluate.high_order={high_order} is not a list. Write it as [idg], or [] for none.")
        if not isinstance(max_failures, int | float) or not 0 <= max_failures <= 1:
            raise UserError(f"evaluate.max_failures={max_failures} is not valid. Give a share from 0 to 1.")
        self.protocol = replace(PROTOCOLS[protocol], high_order=high_order)
        self.removal, self.max_failures = removal, max_failures
        self.metrics: Record = {}

    def on_test_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.explain = explain_before(self, trainer)
        self.run, self.scorer = self.explain.run, self.explain.engine.scorer
        filler_id(self.scorer, self.removal)
        if trainer.is_global_zero:
            self.run.require(evaluate={"protocol": self.protocol.name, "removal": self.removal})
        # Methods that an earlier command finished on these posts stay in the table.
        loader: Any = trainer.test_dataloaders
        self.methods = [
            name
            for name in dict.fromkeys([*self.run.read("run").get("methods", {}), *self.explain.methods])
            if name in self.explain.methods or all(self.run.has_tried(name, post.id) for post in loader.dataset.posts)
        ]

    def on_test_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Batch, index: int, loader_index: int = 0
    ) -> None:
        record_masks(self.run, self.scorer, self.explain.split, batch.posts, self.methods, self.protocol, self.removal)

    def on_test_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not trainer.is_global_zero:
            return
        self.metrics = summarise(self.run, self.explain.split, self.explain.post_ids, self.methods, self.protocol)
        self.run.write("metrics", self.metrics)
        posts, failed = self.metrics["posts"], self.metrics["failed"]
        allowed = max(self.max_failures * posts, 1) if self.max_failures else 0
        if failed > allowed or failed == posts:
            raise UserError(f"{failed} of {posts} posts failed. See the causes in {self.run.failures.path}.")
        for name, count in self.metrics["not_converged"].items():
            # A fixed number of nodes is the user's choice of accuracy.
            if count > allowed and not self.explain.engine.settings.get(name, {}).get("n_steps"):
                raise UserError(
                    f"{name} did not converge on {count} of {posts} posts; metrics.json holds the results as they are. "
                    "In another folder, raise explain.tolerance or explain.max_steps, or choose another baseline."
                )
