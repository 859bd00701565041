"""Explain each test batch into a run's folder."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer

from idg_lightning import models
from idg_lightning.data.batches import Batch
from idg_lightning.engine import Engine
from idg_lightning.errors import UserError
from idg_lightning.explainers import Method
from idg_lightning.recording import record_explanations, register
from idg_lightning.scoring.scorer import Scorer
from idg_lightning.storage.run import Run
from idg_lightning.text.parsers import Parser


class Explain(Callback):
    """Writes `predictions/` and `explanations/`, and skips what the folder holds already.

    Without a `scorer` it makes one, in `precision`, from the `Classifier` under test.
    With no `methods` it only predicts.
    """

    def __init__(
        self,
        folder: str | Path,
        methods: Mapping[str, Method],
        parser: Parser,
        scorer: Scorer | None = None,
        split: str = "test",
        precision: str | int = "auto",
    ) -> None:
        self.folder, self.methods, self.parser, self.scorer = Path(folder), methods, parser, scorer
        self.split, self.precision = split, precision
        self.held = ExitStack()

    def on_test_start(self, trainer: Trainer, module: LightningModule) -> None:
        classifier: Any = module
        max_length = getattr(getattr(trainer, "datamodule", None), "max_length", None)
        scorer = self.scorer or Scorer(
            classifier.model, classifier.tokenizer, self.precision, module.device, max_length
        )
        self.engine = Engine(scorer, self.parser, self.methods)
        self.run = Run(self.folder, trainer.global_rank)
        if trainer.is_global_zero:
            self.held.enter_context(self.run.locked())
            register(self.run, self.engine, models.fingerprint(classifier.model, classifier.tokenizer))
        trainer.strategy.barrier()

    def on_test_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Batch, index: int, loader_index: int = 0
    ) -> None:
        record_explanations(self.run, self.engine, self.split, batch.posts, list(self.methods))

    def on_test_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        loader: Any = trainer.test_dataloaders
        self.post_ids = [post.id for post in loader.dataset.posts]
        trainer.strategy.barrier()
        if trainer.is_global_zero:
            self.run.consolidate(self.post_ids, self.split, self.methods)
        trainer.strategy.barrier()

    def teardown(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        self.held.close()

    def on_exception(self, trainer: Trainer, module: LightningModule, exception: BaseException) -> None:
        self.held.close()


def explain_before(callback: Callback, trainer: Trainer) -> Explain:
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    for earlier in reversed(callbacks[: callbacks.index(callback)]):
        if isinstance(earlier, Explain):
            return earlier
    name = type(callback).__name__
    raise UserError(f"{name} reads what Explain writes. Pass callbacks=[Explain(...), {name}()], in that order.")
