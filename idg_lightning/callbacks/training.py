"""Callbacks of a fit. With them, a resumed one ends as an uninterrupted one does."""

from time import perf_counter
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch import callbacks


class SeedEachEpoch(Callback):
    """Checkpoints hold no random state, so dropout's is made a function of the epoch."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, batch: Any, index: int) -> None:
        if index == 0:  # after the loader has drawn its own seed, which a resumed fit does at another time
            torch.manual_seed(hash((self.seed, trainer.current_epoch, trainer.global_rank)) % 2**32)


class EarlyStopping(callbacks.EarlyStopping):
    """Stays stopped when resumed from the epoch at which it stopped."""

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop |= self.stopped_epoch > 0


class CountCutPosts(Callback):
    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        batches = trainer.train_dataloader.dataset  # type: ignore[union-attr]
        (texts,) = batches.encoded
        n_cut = sum(text.is_cut for text in texts)
        if n_cut and trainer.is_global_zero:
            print(f"{n_cut} of {len(texts)} training posts are cut at model.max_length={batches.max_length}.")


class History(Callback):
    """Each epoch's losses, scores and time, kept in the checkpoint."""

    def __init__(self) -> None:
        self.epochs: list[dict[str, float]] = []

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.start = perf_counter()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        scores = {name: float(value) for name, value in trainer.callback_metrics.items()}
        self.epochs.append({"epoch": trainer.current_epoch + 1, "seconds": perf_counter() - self.start, **scores})

    def state_dict(self) -> dict[str, Any]:
        return {"epochs": self.epochs}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.epochs = state_dict["epochs"]
