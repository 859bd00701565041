"""How well word scores agree with human rationales."""

from typing import Any

import numpy as np
import torch

from idg_lightning.metrics.bootstrap import PerPost

MAX_K = 15
RECALLS = np.linspace(0, 1, 100)


def agreement(scores: np.ndarray, rationale: np.ndarray, k: int) -> float:
    """0.5 + Jaccard / 2 of the two top-k sets, each with all that tie with its k-th.

    >>> agreement(np.array([3.0, 2.0, 1.0]), np.array([1.0, 1.0, 0.0]), k=1)
    0.75
    """
    ours, theirs = (values >= np.sort(values)[-min(k, len(values))] for values in (scores, rationale))
    return float(0.5 + (ours & theirs).sum() / (ours | theirs).sum() / 2)


def precision_recall(scores: np.ndarray, gold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One point for each distinct score, after the point of precision 1 and recall 0."""
    order = np.argsort(-scores)
    last_of_ties = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits = gold[order].cumsum()[last_of_ties]
    return np.r_[1, hits / (last_of_ties + 1)], np.r_[0, hits / gold.sum()]


class Plausibility(PerPost):
    """`auprc` is the trapezoid area under a post's curve, as in ERASER, and not average precision."""

    names = ("auprc", *(f"agreement@{k}" for k in range(1, MAX_K + 1)))
    precision_sum: torch.Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("precision_sum", torch.zeros(len(RECALLS), dtype=torch.float64), "sum")

    def update(self, scores: np.ndarray, rationale: np.ndarray) -> None:
        precision, recall = precision_recall(scores, rationale > 0)
        self.add([np.trapezoid(precision, recall), *(agreement(scores, rationale, k + 1) for k in range(MAX_K))])
        curve = np.interp(RECALLS, recall, precision)
        curve[-1] = precision[np.argmax(recall)]  # where full recall is first reached
        self.precision_sum += torch.as_tensor(curve, device=self.device)

    def curves(self) -> dict[str, Any]:
        return {"precision": (self.precision_sum / self.update_count).tolist()}
