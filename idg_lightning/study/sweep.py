"""The end of a sweep."""

from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig


class Compare(Callback):
    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        from idg_lightning.report.comparison import compare, finished_jobs
        from idg_lightning.report.terminal import wide_console

        folder = Path(config.hydra.sweep.dir)
        if finished_jobs(folder):
            compare(folder, wide_console())
