"""The LightningModule."""

from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional
from torchmetrics import AUROC, Accuracy, F1Score, MeanMetric, Metric, MetricCollection, Precision, Recall

from idg_lightning import models
from idg_lightning.data.batches import UNLABELLED, Batch
from idg_lightning.dropout import fast_dropout
from idg_lightning.models import RATIONALE_HEAD, Model, Tokenizer


class Classifier(LightningModule):
    """Fine-tunes any Hugging Face sequence classifier; the defaults are the thesis's recipe.

    With a `rationale_weight`, a linear head on the last hidden states also learns the human rationales.
    """

    def __init__(
        self,
        model: Model,
        tokenizer: Tokenizer,
        learning_rate: float = 2e-5,
        weight_decay: float = 0.1,
        warmup_steps: int = 100,
        rationale_weight: float = 0.0,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(ignore=["model", "tokenizer"], logger=False)
        self.model, self.tokenizer = model, tokenizer
        self.rationale_head = nn.Linear(model.config.hidden_size, 1) if rationale_weight else None
        self.losses = nn.ModuleDict({f"{stage}_loss": MeanMetric() for stage in ("train", "val", "test")})
        scores = _scores(max(model.config.num_labels, 2))
        self.scores = nn.ModuleDict({stage: scores.clone(f"{stage}/") for stage in ("val", "test")})

    def on_fit_start(self) -> None:
        self.model.train()  # from_pretrained gives eval mode, and Lightning keeps the mode it finds

    def training_step(self, batch: Batch, batch_index: int) -> torch.Tensor:
        self._log_loss("train")
        if not batch.posts:  # a rank without posts must still join the others' gradient exchange
            return sum(parameter.sum() for parameter in self.parameters()) * 0  # type: ignore[return-value]
        with fast_dropout(self.model):
            output = self.model(**batch.inputs, output_hidden_states=self.rationale_head is not None)
        loss = functional.cross_entropy(output.logits.float(), batch.labels)
        self.losses["train_loss"].update(loss.detach(), len(batch.posts))  # type: ignore[operator]
        if self.rationale_head is None:
            return loss
        known = batch.rationales != UNLABELLED
        marks = self.rationale_head(output.hidden_states[-1]).squeeze(-1).float()
        errors = functional.binary_cross_entropy_with_logits(marks, batch.rationales, reduction="none")
        # Each post weighs the same, as it does in the plausibility metrics.
        per_post = (errors * known).sum(1) / known.sum(1).clamp(min=1)
        return loss + self.hparams["rationale_weight"] * per_post.sum() / known.any(1).sum().clamp(min=1)

    def validation_step(self, batch: Batch, batch_index: int) -> None:
        self._evaluate(batch, "val")

    def test_step(self, batch: Batch, batch_index: int) -> None:
        self._evaluate(batch, "test")

    def configure_optimizers(self) -> OptimizerLRScheduler:
        from transformers import get_linear_schedule_with_warmup

        groups: list[dict[str, Any]] = [
            {"params": [p for p in self.parameters() if p.ndim > 1], "weight_decay": self.hparams["weight_decay"]},
            {"params": [p for p in self.parameters() if p.ndim <= 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(groups, self.hparams["learning_rate"], fused=True)
        steps = self.trainer.estimated_stepping_batches
        schedule = get_linear_schedule_with_warmup(optimizer, self.hparams["warmup_steps"], steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: Any = None, gradient_clip_algorithm: Any = None
    ) -> None:
        """Lightning refuses to clip for a fused optimizer, though only fp16's loss scaling conflicts."""
        if gradient_clip_val:
            nn.utils.clip_grad_norm_(self.parameters(), gradient_clip_val)

    def save_pretrained(self, folder: Path) -> None:
        models.save(self.model, self.tokenizer, folder)
        if self.rationale_head is not None:
            save_file(self.rationale_head.state_dict(), Path(folder) / RATIONALE_HEAD)

    def _evaluate(self, batch: Batch, stage: str) -> None:
        self._log_loss(stage)
        scores: Any = self.scores[stage]
        self.log_dict(scores, batch_size=1)
        labelled = batch.labels != UNLABELLED
        if labelled.any():
            logits, labels = self.model(**batch.inputs).logits.float()[labelled], batch.labels[labelled]
            loss = functional.cross_entropy(logits, labels)
            self.losses[f"{stage}_loss"].update(loss, len(labels))  # type: ignore[operator]
            for score in scores.values():
                binary = type(score).__name__.startswith("Binary")
                score.update(logits.softmax(1)[:, 1] if binary else logits.softmax(1), labels)

    def _log_loss(self, stage: str) -> None:
        loss: Any = self.losses[f"{stage}_loss"]
        self.log(f"{stage}/loss", loss, on_step=False, on_epoch=True, prog_bar=True, batch_size=1)


def _scores(n_classes: int) -> MetricCollection:
    """Of class 1 if there are two, else macro averages. AUROC is binned here, so that an idle rank can sync it."""
    multiclass: Any = {"task": "multiclass", "num_classes": n_classes, "average": "macro"}
    own: Any = {"task": "binary"} if n_classes == 2 else multiclass
    scores: dict[str, Metric | MetricCollection] = {
        "accuracy": Accuracy("multiclass", num_classes=n_classes),
        "precision": Precision(**own),
        "recall": Recall(**own),
        "f1": F1Score(**own),
        "macro_f1": F1Score(**multiclass),
        "auroc": AUROC(**own, thresholds=1001),
    }
    return MetricCollection(scores, compute_groups=False)
