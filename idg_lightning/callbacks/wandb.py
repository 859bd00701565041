"""One W&B run for each job."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import WandbLogger

from idg_lightning.callbacks.explain import explain_of
from idg_lightning.errors import first_line, require_choice
from idg_lightning.report.wandb import logged_in, upload
from idg_lightning.runs.stored import StoredRun

INIT_SECONDS = 10
"""How long to wait for the service, unless WANDB_INIT_TIMEOUT says. Its own 90 would stall each job of a cluster."""


class WandbUpload(Callback):
    """Uploads what `Evaluate` and `Report` made, in a Trainer whose logger is a `WandbLogger`."""

    def __init__(self, with_texts: bool = False) -> None:
        self.with_texts = with_texts

    def teardown(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        logger: Any = trainer.logger
        if stage == "test" and trainer.is_global_zero:
            upload(logger.experiment, StoredRun(explain_of(trainer, self).folder), self.with_texts)


@dataclass
class WandbSettings:
    project: str = "idg_lightning"
    entity: str | None = None
    offline: bool = False
    upload_texts: bool | None = None

    def __post_init__(self) -> None:
        require_choice("logger.upload_texts", self.upload_texts, (None, True, False))

    def callback(self, public_texts: bool) -> WandbUpload:
        return WandbUpload(public_texts if self.upload_texts is None else self.upload_texts)

    @contextmanager
    def logger(self, config: dict[str, Any], folder: Path, sweep: Path | None) -> Iterator[WandbLogger]:
        """Never prompts: with no login, or no service, the run is kept offline."""
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        os.environ.setdefault("WANDB_INIT_TIMEOUT", str(INIT_SECONDS))
        import wandb

        options = {
            "project": self.project,
            "entity": self.entity,
            "config": config,
            "dir": folder,
            "group": f"{config['name']}/{sweep.name}" if sweep else None,
            "name": f"{config['name']}/{folder.name}",
            # The console and the working tree may show users' texts.
            "settings": wandb.Settings(console="off", silent=True, disable_git=True, save_code=False),
        }
        mode: Any = os.environ.get("WANDB_MODE", "online")
        try:
            run = wandb.init(
                mode="offline" if mode == "online" and (self.offline or not logged_in()) else mode, **options
            )
        except wandb.Error as error:
            print(f"W&B cannot be used online ({first_line(error)}).", file=sys.stderr)
            run = wandb.init(mode="offline", **options)
        where = f"offline. To upload: wandb login && wandb sync {Path(run.dir).parent}" if run.offline else run.url
        failed = True
        try:
            yield WandbLogger(experiment=run)
            failed = False
        finally:
            run.finish(int(failed))  # or the next job of a sweep would write into this run
        print(f"W&B: {where}")
