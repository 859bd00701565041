"""Keep a long run's memory flat."""

import ctypes
import gc
import platform
from typing import Any

from lightning import Callback, LightningModule, Trainer

TRAINING_BATCHES = 10


class ReturnMemory(Callback):
    """Batches of changing shapes fragment glibc's heap, which then grows by gigabytes over an epoch."""

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        gc.collect()  # an earlier Trainer's cycles hold its gradients and its optimizer's state
        _trim()

    def on_train_batch_end(self, trainer: Trainer, *arguments: Any, **named: Any) -> None:
        if trainer.global_step % TRAINING_BATCHES == 0:
            _trim()

    def on_test_batch_end(self, *arguments: Any, **named: Any) -> None:
        _trim()


def _trim() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
