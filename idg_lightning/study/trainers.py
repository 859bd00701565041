"""Lightning Trainers from the `trainer` settings."""

import logging
import warnings
from datetime import timedelta
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import TQDMProgressBar
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from idg_lightning.callbacks.memory import ReturnMemory
from idg_lightning.errors import UserError, first_line
from idg_lightning.hardware import choose_dtype
from idg_lightning.study.checks import build

PATIENCE = timedelta(days=7)
"""How long ranks wait for a slow one. A rank that dies is noticed at once all the same."""


class Progress(TQDMProgressBar):
    """Goes after the callbacks that do the work, so that a batch counts once it is done."""

    def __init__(self, task: str) -> None:
        super().__init__()
        self.task = task

    def on_test_batch_start(self, *args: Any, **kwargs: Any) -> None:
        super().on_test_batch_start(*args, **kwargs)
        self.test_progress_bar.set_description(self.task)

    def on_test_epoch_end(self, *args: Any) -> None:
        self.test_progress_bar.close()  # before the report prints its tables


class Trainers:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = {"enable_model_summary": False, "num_sanity_val_steps": 0, "logger": False, **settings}
        self.callbacks = [build(callback) for callback in self.settings.pop("callbacks", ())]
        automatic = self.settings["precision"] == "auto"
        self.distributed = False
        self.first = self.make(precision=32) if automatic else self.make()
        self.distributed = self.first.world_size > 1 or self.first.num_nodes > 1
        self.device = self.first.strategy.root_device
        if self.device.type == "cuda":  # CPU kernels repeat their results as they are
            self.settings.setdefault("deterministic", "warn")
        if automatic:
            self.settings["precision"] = "bf16-mixed" if choose_dtype("auto", self.device) == torch.bfloat16 else 32

    def make(self, task: str = "", callbacks: Any = (), **options: Any) -> Trainer:
        settings = {**self.settings, **options}
        if self.distributed:
            settings.setdefault("strategy", DDPStrategy(timeout=PATIENCE, find_unused_parameters=True))
        progress = [Progress(task)] if settings.get("enable_progress_bar", True) else []
        try:
            return Trainer(callbacks=[*callbacks, *self.callbacks, *progress, ReturnMemory()], **settings)
        except (MisconfigurationException, TypeError, ValueError) as error:
            raise UserError(f"The trainer settings cannot be used: {first_line(error)} Change trainer.*.") from error

    def processes_to_start(self) -> int:
        """0 if one process is enough, or if torchrun or Slurm has started the ranks."""
        strategy: Any = self.first.strategy
        if not self.distributed or strategy.cluster_environment.creates_processes_externally:
            return 0
        if self.first.num_nodes > 1:
            raise UserError("trainer.num_nodes above 1 needs a launcher. Use torchrun, or hydra/launcher=slurm.")
        return self.first.num_devices

    def connect(self) -> Any:
        """Join the other ranks before any fit or test, and give the strategy to talk to them with."""
        strategy = self.make().strategy
        strategy.setup_environment()
        return strategy


def quieten_lightning() -> None:
    """Its banners would repeat for each of the study's Trainers, and its advice does not apply."""
    for name in ("lightning", "lightning.pytorch", "lightning.fabric", "torch.distributed.elastic"):
        logging.getLogger(name).setLevel(logging.CRITICAL if "elastic" in name else logging.WARNING)
    for message in (
        "does not have many workers",
        "Checkpoint directory .* exists and is not empty",
        "smaller than the logging interval",
        "isinstance.treespec, LeafSpec",
        "find_unused_parameters=True was specified",
    ):
        warnings.filterwarnings("ignore", f".*{message}")
