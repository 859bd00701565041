"""Score the explanations of each test batch, and write `metrics.json`."""

from collections.abc import Sequence
from typing import Any

from lightning import Callback, LightningModule, Trainer

from idg_lightning.callbacks.explain import explain_of
from idg_lightning.data.batches import Batch
from idg_lightning.errors import UserError
from idg_lightning.evaluation.evaluation import Evaluation
from idg_lightning.evaluation.protocol import EvaluationProtocol
from idg_lightning.evaluation.results import Metrics
from idg_lightning.ranks import gather
from idg_lightning.runs.contract import Evaluating, claim


class Evaluate(Callback):
    """Needs an `Explain` among the Trainer's callbacks, and leaves its result in `metrics` on rank 0.

    The run fails if more than the share `max_failures` of the posts, and more than one, fail or do not converge.
    `high_order` names the methods that get the high-order metrics, which take most of the time; by default, all do.
    `normalised` adds normalised faithfulness, at thousands of masks a post.
    """

    metrics: Metrics

    def __init__(
        self,
        protocol: str = "thesis",
        removal: str = "auto",
        max_failures: float = 0.2,
        high_order: Sequence[str] | None = None,
        normalised: bool = False,
    ) -> None:
        if not isinstance(max_failures, int | float) or not 0 <= max_failures <= 1:
            raise UserError(f"evaluate.max_failures={max_failures} is not valid. Give a share from 0 to 1.")
        self.protocol = EvaluationProtocol(protocol, removal, high_order, normalised)
        self.max_failures = max_failures

    def on_test_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.explain = explain_of(trainer, self)
        backend = self.explain.engine.backend
        self.evaluation = Evaluation(backend, list(self.explain.method_settings), self.protocol)
        if trainer.is_global_zero:
            settings = {"protocol": self.protocol.name, "removal": self.evaluation.protocol.removal}
            claim(self.explain.run, Evaluating(settings, posts=len(self.explain.part.posts)))
        trainer.strategy.barrier()

    def on_test_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Batch, *indices: int
    ) -> None:  # type: ignore[override]
        self.evaluation.add_predictions(batch.part.split, batch.explained)
        if batch.part.to_explain:
            backend = self.explain.engine.backend
            self.evaluation.add_explanations(backend, batch.explained, batch.positions, self.explain.cache)

    def on_test_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        evaluation, *others = gather(self.evaluation)
        if not trainer.is_global_zero:
            return
        for other in others:
            evaluation.merge(other)
        explain = self.explain
        self.metrics = evaluation.compute(explain.part.split, explain.parser.settings(), explain.batches.corpus.skipped)
        explain.run.write("by_post", {"methods": evaluation.by_post()})
        explain.run.write("metrics", dict(self.metrics))

    def on_test_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_global_zero:
            self._refuse_many_failures()

    def _refuse_many_failures(self) -> None:
        posts = self.metrics["posts"]
        failed = self.metrics["failed"]
        allowed = max(self.max_failures * posts, 1) if self.max_failures else 0
        if failed > allowed or failed == posts:
            raise UserError(f"{failed} of {posts} posts failed. See the causes in {self.explain.run.failures.path}.")
        for name, count in self.metrics["not_converged"].items():
            # A fixed number of nodes is the user's choice of accuracy.
            if count > allowed and not self.explain.method_settings[name].get("n_steps"):
                raise UserError(
                    f"{name} did not converge on {count} of {posts} posts; metrics.json holds the results as they are. "
                    "In another folder, raise explain.tolerance or explain.max_steps, or choose another baseline."
                )
