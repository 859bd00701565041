"""The LightningModule."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional
from torchmetrics import MeanMetric

from idg_lightning.backends import loading
from idg_lightning.backends.encoding import Tokenizer
from idg_lightning.backends.fine_tuning import prepare_head
from idg_lightning.backends.loading import RATIONALE_HEAD, Model
from idg_lightning.backends.options import ModelOptions
from idg_lightning.backends.prompt import Messages
from idg_lightning.backends.wrappers import unwrap
from idg_lightning.classes import Head
from idg_lightning.data.batches import UNLABELLED, Batch
from idg_lightning.data.corpus import Corpus
from idg_lightning.dropout import fast_dropout
from idg_lightning.errors import UserError
from idg_lightning.evaluation.predictions import Prediction, Predictions
from idg_lightning.ranks import gather

THESIS_WARMUP_STEPS = 100
WARMUP_SHARE = 0.1


def default_warmup_steps(total_steps: float) -> int:
    """The thesis's 100 steps, or a tenth of a run that is too short for them."""
    return math.ceil(min(THESIS_WARMUP_STEPS, WARMUP_SHARE * total_steps))


class Classifier(LightningModule):
    """Fine-tunes and tests any Hugging Face sequence classifier; the defaults are the thesis's recipe.

    The model's classes are matched to the data's by name. Where they differ, `fit` starts a fresh head.

    Args:
        rationale_weight: above 0, a linear head on the last hidden states also learns the human rationales.
        labels, activation, threshold, positive_output: as in `HeadOptions`.
        prompt, answers, chat: make a causal language model a classifier, which can be tested but not fitted.
    """

    def __init__(
        self,
        model: Model,
        tokenizer: Tokenizer,
        learning_rate: float = 2e-5,
        weight_decay: float = 0.1,
        warmup_steps: int | None = None,
        rationale_weight: float = 0.0,
        labels: Sequence[str] | None = None,
        activation: str | None = None,
        threshold: float | None = None,
        positive_output: str | None = None,
        prompt: str | Messages | None = None,
        answers: Mapping[str, str] | None = None,
        chat: bool = True,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(ignore=["model", "tokenizer"], logger=False)
        self.model = model
        self.tokenizer = tokenizer
        self.options = ModelOptions(labels, activation, threshold, positive_output, prompt, answers, chat)
        self.rationale_head = nn.Linear(model.config.get_text_config().hidden_size, 1) if rationale_weight else None
        self.train_loss = MeanMetric()
        self.predictions: list[Prediction] = []

    def head_for(self, corpus: Corpus) -> Head:
        return self.options.make_head(unwrap(self.model).config, corpus.data_classes())

    # Training

    def setup(self, stage: str) -> None:
        """A new output layer must be in place before the optimizer and DDP see the parameters."""
        datamodule = getattr(self.trainer, "datamodule", None)
        if stage == "fit" and datamodule is not None:
            if not datamodule.corpus.classes:
                raise UserError("Training needs a column of labels. Name one with columns={'label': NAME}.")
            if self.options.activation not in (None, "softmax") or self.options.prompt is not None:
                raise UserError("Training fits a softmax head. Leave out the activation and the prompt.")
            prepare_head(self.model, datamodule.corpus.data_classes(), self.options.labels)
            self.options = ModelOptions(threshold=self.options.threshold)

    def on_fit_start(self) -> None:
        self.model.train()  # from_pretrained gives eval mode, and Lightning keeps the mode it finds

    def on_train_start(self) -> None:
        self.head = self.head_for(self._corpus(self.trainer.train_dataloader))

    def training_step(self, batch: Batch, batch_index: int) -> torch.Tensor:
        self.log("train/loss", self.train_loss, on_step=False, on_epoch=True, prog_bar=True, batch_size=1)
        if not batch.positions:  # a rank without posts must still join the others' gradient exchange
            return torch.stack([parameter.sum() for parameter in self.parameters()]).sum() * 0
        with fast_dropout(self.model):
            output = self._forward(batch, output_hidden_states=self.rationale_head is not None)
        loss = functional.cross_entropy(self.head.logits(output.logits.float()), batch.labels, ignore_index=UNLABELLED)
        self.train_loss.update(loss.detach(), len(batch.positions))
        if self.rationale_head is None:
            return loss
        marks = self.rationale_head(output.hidden_states[-1]).squeeze(-1).float()
        return loss + self.hparams["rationale_weight"] * rationale_loss(marks, batch.rationales)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        from transformers import get_linear_schedule_with_warmup

        groups: list[dict[str, Any]] = [
            {"params": [p for p in self.parameters() if p.ndim > 1], "weight_decay": self.hparams["weight_decay"]},
            {"params": [p for p in self.parameters() if p.ndim <= 1], "weight_decay": 0.0},
        ]
        # Under fp16's loss scaling, a fused optimizer unscales inside its step, which is too late for clipping.
        scales_loss = getattr(self.trainer.precision_plugin, "scaler", None) is not None
        optimizer = torch.optim.AdamW(groups, self.hparams["learning_rate"], fused=not scales_loss)
        steps = self.trainer.estimated_stepping_batches
        warmup_steps = self.hparams["warmup_steps"]
        if warmup_steps is None:
            warmup_steps = default_warmup_steps(steps)
        schedule = get_linear_schedule_with_warmup(optimizer, warmup_steps, steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: Any = None, gradient_clip_algorithm: Any = None
    ) -> None:
        """Lightning refuses to clip for any fused optimizer, though only one under loss scaling conflicts."""
        if gradient_clip_val:
            clip = nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else nn.utils.clip_grad_norm_
            clip(self.parameters(), gradient_clip_val)

    def save_pretrained(self, folder: Path) -> None:
        loading.save(self.model, self.tokenizer, folder)
        if self.rationale_head is not None:
            save_file(self.rationale_head.state_dict(), Path(folder) / RATIONALE_HEAD)

    # Validation and test

    def on_validation_start(self) -> None:
        self.head = self.head_for(self._corpus(self.trainer.val_dataloaders))

    def on_test_start(self) -> None:
        self.head = self.head_for(self._corpus(self.trainer.test_dataloaders))

    def validation_step(self, batch: Batch, batch_index: int) -> None:
        self._predict(batch)

    def test_step(self, batch: Batch, batch_index: int) -> None:
        if batch.part.split == "test":
            self._predict(batch)

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _predict(self, batch: Batch) -> None:
        if not batch.positions:
            return
        if batch.explained is None:
            logits = self.head.logits(self._forward(batch).logits.float())
            rows = self.head.probabilities(logits.cpu().double()).tolist()
        else:  # the model has run on these posts already, in full precision
            rows = [one.outcome.probabilities for one in batch.explained]
        for post, probabilities in zip(batch.posts, rows, strict=True):
            if probabilities is not None:
                self.predictions.append(Prediction.of(post, probabilities, self.head))

    def _log_scores(self, stage: str) -> None:
        predictions = Predictions(list(chain.from_iterable(gather(self.predictions))), self.head)
        self.predictions = []
        for name, value in predictions.means().items() if predictions else ():
            self.log(f"{stage}/{name}", value, prog_bar=name == "loss", sync_dist=True)

    def _forward(self, batch: Batch, **options: Any) -> Any:
        if self.options.prompt is not None:
            raise UserError("A prompted model is run by the Explain callback. Add one to the Trainer.")
        if batch.inputs is None:
            raise UserError("The tokenizer has no pad token to batch with. Set it, and model.config.pad_token_id.")
        return self.model(**batch.inputs, **options)

    @staticmethod
    def _corpus(loader: Any) -> Corpus:
        return loader.dataset.corpus


def rationale_loss(logits: torch.Tensor, marks: torch.Tensor) -> torch.Tensor:
    """Binary cross-entropy over the tokens (posts, tokens) whose mark is known.

    Each post weighs the same, as it does in the plausibility metrics.
    """
    known = marks != UNLABELLED
    by_token = functional.binary_cross_entropy_with_logits(logits, marks, reduction="none")
    by_post = (by_token * known).sum(1) / known.sum(1).clamp(min=1)
    return by_post.sum() / known.any(1).sum().clamp(min=1)
