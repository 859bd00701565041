"""Draw the figures and `report.html`, and print the tables."""

from lightning import Callback, LightningModule, Trainer

from idg_lightning.callbacks.explain import explain_before
from idg_lightning.report.publish import publish
from idg_lightning.report.results import Results


class Report(Callback):
    """Goes after `Explain`, and after `Evaluate` if there is one."""

    def __init__(self, figures: bool = True) -> None:
        self.figures = figures

    def on_test_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.folder = explain_before(self, trainer).folder

    def on_test_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_global_zero:
            publish(Results(self.folder), self.figures)
