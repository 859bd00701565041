"""Explain each test batch."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from idg_lightning.backends.base import Backend, describe_cut
from idg_lightning.backends.choosing import make_backend
from idg_lightning.backends.loading import fingerprint
from idg_lightning.backends.wrappers import unwrap
from idg_lightning.classifier import Classifier
from idg_lightning.data.batches import Batch, Batches
from idg_lightning.engine import Engine
from idg_lightning.errors import UserError
from idg_lightning.evaluation.posts import check_targets, explain_posts, predict_posts
from idg_lightning.explainers import Method
from idg_lightning.runs.cache import RunCache, finished_methods
from idg_lightning.runs.contract import Explaining, Origin, claim, read_settings
from idg_lightning.runs.migration import TRAINER
from idg_lightning.runs.run import Run
from idg_lightning.runs.trees import CachedParser
from idg_lightning.text.parsers import Parser


class Explain(Callback):
    """Leaves each test batch's explanations in `batch.explained`, and caches them in `folder`.

    Args:
        target: the class to explain, by name or index; by default, the one decided for.
        windows, fixed: as for an `Explainer`.
        cache_trees: whether parsed trees are kept in the user's cache folder, for other runs too.
        origin: what the folder's work comes from; by default, a Trainer on its data.
    """

    def __init__(
        self,
        folder: str | Path,
        methods: Mapping[str, Method],
        parser: Parser,
        precision: str | int = "auto",
        target: str | int | None = None,
        token_budget: int | None = None,
        windows: bool | str = False,
        fixed: str | None = None,
        cache_trees: bool = False,
        origin: Origin | None = None,
    ) -> None:
        if not methods:
            raise UserError("No explainer is chosen. Give one or more, as in explainer=[idg,ig].")
        for name in methods:
            if not re.fullmatch(r"[\w-]+", name):
                raise UserError(f"The explainer's name {name!r} becomes a file's. Use letters, digits, _ and - only.")
        self.folder = Path(folder)
        self.methods = methods
        self.parser = parser
        self.target = target
        self.options: dict[str, Any] = {
            "precision": precision,
            "token_budget": token_budget,
            "windows": windows,
            "fixed": fixed,
        }
        self.cache_trees = cache_trees
        self.origin = origin
        self._lock = ExitStack()

    def make_backend(self, classifier: Classifier, batches: Batches, device: torch.device) -> Backend:
        options = replace(classifier.options, **self.options, device=device, max_length=batches.max_length)
        backend = make_backend(classifier.model, classifier.tokenizer, options, batches.corpus.data_classes())
        check_targets(batches.parts[0].posts, backend.head, self.target)
        return backend

    def on_test_start(self, trainer: Trainer, module: Any) -> None:
        self.batches: Batches = trainer.test_dataloaders.dataset  # type: ignore[union-attr]
        self.part = self.batches.parts[0]
        backend = self.make_backend(module, self.batches, module.device)
        backend.tune()  # at once, so that a resumed run rounds as an uninterrupted one does
        weights = fingerprint(unwrap(module.model), module.tokenizer)
        parser = (
            CachedParser(self.parser, (weights, backend.max_length, backend.settings()))
            if self.cache_trees
            else self.parser
        )
        self.engine = Engine(backend, parser, self.methods)

        self.run = Run(self.folder, trainer.global_rank)
        if trainer.is_global_zero:
            self._lock.enter_context(self.run.locked())
            origin = self.origin or Origin(TRAINER, self.batches.corpus.fingerprint())
            claim(self.run, origin, Explaining.of(self.engine, weights, self.target))
            if n_cut := sum(text.is_cut for text in backend.encode([post.text for post in self.part.posts])):
                print(describe_cut(n_cut, len(self.part.posts), backend, "A higher max_length"))
        trainer.strategy.barrier()

        recorded = read_settings(self.run)["methods"]
        others = [name for name in recorded if name not in self.methods]
        finished = finished_methods(self.run, others, [post.id for post in self.part.posts])
        self.method_settings = {name: own for name, own in recorded.items() if name not in others or name in finished}
        """With those that an earlier command finished on these posts, which stay in the tables."""
        self.cache = RunCache(self.run, backend.head, self.part.split, list(self.methods), finished)

    def on_test_batch_start(self, trainer: Trainer, module: LightningModule, batch: Batch, *indices: int) -> None:  # type: ignore[override]
        if batch.part.to_explain:
            batch.explained = explain_posts(self.engine, batch.posts, batch.part.split, self.target, self.cache)
        else:
            batch.explained = predict_posts(self.engine, batch.posts, batch.part.split, self.cache)

    def on_test_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.strategy.barrier()
        if trainer.is_global_zero:
            splits = self.batches.corpus.splits
            self.cache.consolidate(
                {part.split: [post.id for post in splits[part.split]] for part in self.batches.parts}
            )
        trainer.strategy.barrier()

    def teardown(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        self._lock.close()

    def on_exception(self, trainer: Trainer, module: LightningModule, exception: BaseException) -> None:
        self._lock.close()


def explain_of(trainer: Trainer, user: Callback) -> Explain:
    found = [callback for callback in trainer.callbacks if isinstance(callback, Explain)]  # type: ignore[attr-defined]
    if len(found) != 1:
        raise UserError(
            f"{type(user).__name__} needs one Explain among the Trainer's callbacks, and there are {len(found)}. "
            "Give one, with all the methods."
        )
    return found[0]
