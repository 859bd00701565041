"""Draw the figures and `report.html`, and print the tables."""

from lightning import Callback, LightningModule, Trainer

from idg_lightning.callbacks.explain import explain_of
from idg_lightning.report.publish import publish
from idg_lightning.runs.stored import StoredRun


class Report(Callback):
    """Needs an `Explain` among the Trainer's callbacks, and shows the metrics of an `Evaluate` if there is one."""

    def __init__(self, figures: bool = True) -> None:
        self.figures = figures

    def on_test_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.folder = explain_of(trainer, self).folder

    def on_test_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_global_zero:
            publish(StoredRun(self.folder), self.figures)
