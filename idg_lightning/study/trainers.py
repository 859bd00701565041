"""Lightning Trainers from the `trainer` settings."""

import logging
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import TQDMProgressBar
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from idg_lightning.backends.hardware import has_bf16
from idg_lightning.callbacks.memory import ReturnMemory
from idg_lightning.data.batches import Batch
from idg_lightning.errors import UserError, first_line
from idg_lightning.study.build import build

DDP_TIMEOUT = timedelta(days=7)
"""How long ranks wait for a slow one. A rank that dies is noticed at once all the same."""
QUIET = {"enable_model_summary": False, "num_sanity_val_steps": 0, "logger": False}


class Progress(TQDMProgressBar):
    """Goes after the callbacks that do the work, so that a batch counts once it is done."""

    def on_test_batch_start(self, trainer: Trainer, module: LightningModule, batch: Batch, *indices: int) -> None:  # type: ignore[override]
        super().on_test_batch_start(trainer, module, batch, *indices)
        task = "Explaining" if batch.part.to_explain else f"Predicting {batch.part.split}"
        self.test_progress_bar.set_description(task)

    def on_test_epoch_end(self, *arguments: Any) -> None:
        self.test_progress_bar.close()  # before the report prints its tables


@dataclass(frozen=True)
class Placement:
    """Where the `trainer` settings put the work."""

    distributed: bool
    device_type: str
    processes_to_start: int
    """0 if one process is enough, or if torchrun or Slurm has started the ranks."""

    @classmethod
    def of(cls, settings: dict[str, Any]) -> Placement:
        """Lightning resolves `auto` and the cluster's variables only in a Trainer, so one is made to be asked."""
        trainer = _trainer({**settings, "precision": 32, "callbacks": None})
        strategy: Any = trainer.strategy
        distributed = trainer.world_size > 1 or trainer.num_nodes > 1
        if not distributed or strategy.cluster_environment.creates_processes_externally:
            return cls(distributed, strategy.root_device.type, 0)
        if trainer.num_nodes > 1:
            raise UserError("trainer.num_nodes above 1 needs a launcher. Use torchrun, or hydra/launcher=slurm.")
        return cls(distributed, strategy.root_device.type, trainer.num_devices)


def make_trainer(
    settings: dict[str, Any], placement: Placement, folder: Path, callbacks: Sequence[Callback], **options: Any
) -> Trainer:
    settings = {"default_root_dir": folder, **settings, **options}
    own_callbacks = [build(callback) for callback in settings.pop("callbacks", ())]
    progress = [Progress()] if settings.get("enable_progress_bar", True) else []
    if settings["precision"] == "auto":
        settings["precision"] = "bf16-mixed" if has_bf16(torch.device(placement.device_type)) else 32
    if placement.device_type == "cuda":  # CPU kernels repeat their results as they are
        settings.setdefault("deterministic", "warn")
    if placement.distributed:
        settings.setdefault("strategy", DDPStrategy(timeout=DDP_TIMEOUT, find_unused_parameters=True))
    return _trainer({**settings, "callbacks": [*callbacks, *own_callbacks, *progress, ReturnMemory()]})


def quieten_lightning() -> None:
    """Its banners would repeat for each Trainer, and its advice does not apply."""
    for name in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("torch.distributed.elastic").setLevel(logging.CRITICAL)
    for message in (
        "does not have many workers",
        "Checkpoint directory .* exists and is not empty",
        "smaller than the logging interval",
        "isinstance.treespec, LeafSpec",
        "find_unused_parameters=True was specified",
        "The `srun` command is available",
    ):
        warnings.filterwarnings("ignore", f".*{message}")


def _slurm_plugins(settings: dict[str, Any]) -> list[Any]:
    """Slurm's tasks are the ranks only if there are several of both. Otherwise it is one machine like any other.

    Lightning's own requeueing stays off: a run resumes from its folder, and Lightning's checkpoint would spoil that.
    """
    if not SLURMEnvironment.detect() or TorchElasticEnvironment.detect():
        return []
    has_one_rank = settings.get("devices") == settings.get("num_nodes", 1) == 1
    if has_one_rank or os.environ["SLURM_NTASKS"] == "1":
        return [LightningEnvironment()]
    return [SLURMEnvironment(auto_requeue=False)]


def _trainer(settings: dict[str, Any]) -> Trainer:
    try:
        plugins = [*(settings.get("plugins") or ()), *_slurm_plugins(settings)]
        return Trainer(**{**QUIET, **settings, "plugins": plugins})
    except (MisconfigurationException, RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"The trainer settings cannot be used: {first_line(error)} Change trainer.*.") from error
