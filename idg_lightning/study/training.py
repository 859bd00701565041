"""Fitting a classifier into a Hugging Face folder, an epoch at a time."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from idg_lightning.callbacks.training import EarlyStopping, History, SeedEachEpoch
from idg_lightning.classifier import Classifier
from idg_lightning.data.module import PostDataModule
from idg_lightning.errors import UserError
from idg_lightning.storage.files import replacing, write_json

HISTORY = "history.json"


class AtomicCheckpoints(TorchCheckpointIO):
    """A crash while saving leaves the earlier checkpoint, and loading runs no pickled code."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with replacing(Path(path)) as scratch, scratch.open("wb") as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # torch's clean-up hides a full disk behind an error of its own
                raise error.__context__ or error from None

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return torch.load(path, map_location="cpu", weights_only=True)


def fit(
    make_trainer: Callable[..., Trainer], classifier: Classifier, data: PostDataModule, folder: Path, patience: int
) -> None:
    """Train, or go on training, and leave the model of the lowest validation loss in `folder/model`."""
    checkpoints = folder / "checkpoints"
    history = History()
    best = ModelCheckpoint(checkpoints, "best", "val/loss", save_weights_only=True, enable_version_counter=False)
    latest = ModelCheckpoint(checkpoints, "latest", enable_version_counter=False)
    stop = EarlyStopping("val/loss", patience=patience)
    trainer = make_trainer(
        callbacks=[SeedEachEpoch(data.seed), history, stop, best, latest], plugins=[AtomicCheckpoints()]
    )
    resume_from = checkpoints / "latest.ckpt"
    trainer.fit(classifier, datamodule=data, ckpt_path=resume_from if resume_from.exists() else None)
    if not all(math.isfinite(epoch["val/loss"]) for epoch in history.epochs):
        raise UserError("Training diverged: the validation loss is not finite. Lower model.learning_rate.")
    if trainer.is_global_zero:
        classifier.load_state_dict(AtomicCheckpoints().load_checkpoint(checkpoints / "best.ckpt")["state_dict"])
        classifier.save_pretrained(checkpoints / "model")
        write_json(checkpoints / "model" / HISTORY, {"epochs": history.epochs})
        (checkpoints / "model").rename(folder / "model")
        shutil.rmtree(checkpoints)
    trainer.strategy.barrier()
