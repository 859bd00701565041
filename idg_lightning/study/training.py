"""Fitting a classifier into a Hugging Face folder, an epoch at a time."""

import math
import shutil
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins import TorchCheckpointIO

from idg_lightning.backends.encoding import Tokenizer
from idg_lightning.backends.loading import Model, fingerprint
from idg_lightning.callbacks.training import CountCutPosts, EarlyStopping, History, SeedEachEpoch
from idg_lightning.classifier import Classifier, default_warmup_steps
from idg_lightning.data.corpus import Corpus
from idg_lightning.data.module import PostDataModule
from idg_lightning.errors import UserError
from idg_lightning.formats import Record, replacing, write_json
from idg_lightning.study.settings import Settings
from idg_lightning.study.trainers import Placement, make_trainer

HISTORY = "history.json"
RECIPE = ("max_length", "batch_size", "learning_rate", "weight_decay", "warmup_steps", "patience", "rationale_weight")
PLACEMENT = ("accelerator", "devices", "num_nodes", "log_every_n_steps", "enable_progress_bar", "callbacks")
"""Trainer settings that may change between a finished fit and a later command."""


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


def training_record(settings: Settings, corpus: Corpus, model: Model, tokenizer: Tokenizer) -> Record:
    """All that decides the trained weights."""
    recipe = {name: getattr(settings.model, name) for name in RECIPE}
    if recipe["warmup_steps"] is None:
        steps_per_epoch = math.ceil(len(corpus.splits["train"]) / settings.model.batch_size)  # on one device
        recipe["warmup_steps"] = default_warmup_steps(steps_per_epoch * settings.trainer["max_epochs"])
    return {
        "seed": settings.seed,
        "initial_weights": fingerprint(model, tokenizer),
        "posts": corpus.fingerprint("train", "val"),
        "model": recipe,
        "trainer": {key: value for key, value in settings.trainer.items() if key not in PLACEMENT},
    }


def fit(
    classifier: Classifier,
    data: PostDataModule,
    folder: Path,
    settings: Settings,
    placement: Placement,
    logger: Logger | None,
) -> None:
    """Train, or go on training, and leave the model of the lowest validation loss in `folder/model`."""
    checkpoints = folder / "checkpoints"
    history = History()
    callbacks = [
        SeedEachEpoch(data.seed),
        CountCutPosts(),
        history,
        EarlyStopping("val/loss", patience=settings.model.patience),
        ModelCheckpoint(checkpoints, "best", "val/loss", save_weights_only=True, enable_version_counter=False),
        ModelCheckpoint(checkpoints, "latest", enable_version_counter=False),
    ]
    trainer = make_trainer(
        settings.trainer,
        placement,
        folder,
        callbacks,
        logger=logger or False,
        plugins=[AtomicCheckpoints()],
    )
    latest = checkpoints / "latest.ckpt"
    trainer.fit(classifier, datamodule=data, ckpt_path=latest if latest.exists() else None)
    finite = list(takewhile(lambda epoch: all(map(math.isfinite, epoch.values())), history.epochs))
    diverged = not finite
    if trainer.is_global_zero:
        if not diverged:
            if len(finite) < len(history.epochs):
                print(f"Training diverged in epoch {len(finite) + 1}. The best epoch before it is kept.")
            classifier.load_state_dict(AtomicCheckpoints().load_checkpoint(checkpoints / "best.ckpt")["state_dict"])
            classifier.save_pretrained(checkpoints / "model")
            write_json(checkpoints / "model" / HISTORY, {"epochs": finite})
            (checkpoints / "model").rename(folder / "model")
        shutil.rmtree(checkpoints)  # those of a diverged fit would bind the folder to its learning rate
    trainer.strategy.barrier()
    if diverged:
        raise UserError("Training diverged: the validation loss is not finite. Lower model.learning_rate.")
