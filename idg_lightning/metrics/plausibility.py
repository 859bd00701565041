"""How well word scores agree with human rationales."""

from typing import Any

import numpy as np
import torch

from idg_lightning.metrics.bootstrap import PerPost

MAX_K = 15
"""The thesis reports agreement at k = 1 to this."""
RECALLS = np.linspace(0, 1, 100)
"""Where the posts' precision-recall curves are averaged."""


def top_with_ties(values: np.ndarray, k: int) -> np.ndarray:
    """Whether each value is among the k largest, or ties with the k-th."""
    kth_largest = np.sort(values)[-min(k, len(values))]
    return values >= kth_largest


def agreement(scores: np.ndarray, rationale: np.ndarray, k: int) -> float:
    """0.5 + Jaccard / 2 of the two top-k sets, each with all that tie with its k-th.

    >>> agreement(np.array([3.0, 2.0, 1.0]), np.array([1.0, 1.0, 0.0]), k=1)
    0.75
    """
    top_scored = top_with_ties(scores, k)
    top_marked = top_with_ties(rationale, k)
    jaccard = (top_scored & top_marked).sum() / (top_scored | top_marked).sum()
    return float(0.5 + jaccard / 2)


def precision_recall(scores: np.ndarray, gold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """precision = hits / selected words and recall = hits / gold words, as the threshold falls.

    There is one point for each distinct score, after the point of precision 1 and recall 0.
    """
    best_first = np.argsort(-scores)
    last_of_ties = np.flatnonzero(np.diff(scores[best_first], append=-np.inf))  # (distinct scores,)
    n_selected = last_of_ties + 1
    hits = gold[best_first].cumsum()[last_of_ties]
    precision = np.append(1, hits / n_selected)
    recall = np.append(0, hits / gold.sum())
    return precision, recall


def interpolated_precision(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    """The precision at each of RECALLS. At full recall it is that of the first point to reach it."""
    curve = np.interp(RECALLS, recall, precision)
    curve[-1] = precision[np.argmax(recall)]
    return curve


class Plausibility(PerPost):
    """`auprc` is the trapezoid area under a post's curve, as in ERASER, and not average precision."""

    names = ("auprc", *(f"agreement@{k}" for k in range(1, MAX_K + 1)))
    precision_sum: torch.Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("precision_sum", torch.zeros(len(RECALLS), dtype=torch.float64), "sum")

    def update(self, scores: np.ndarray, rationale: np.ndarray) -> None:
        precision, recall = precision_recall(scores, rationale > 0)
        auprc = np.trapezoid(precision, recall)
        agreements = [agreement(scores, rationale, k) for k in range(1, MAX_K + 1)]
        self.add([auprc, *agreements])
        self.precision_sum += torch.as_tensor(interpolated_precision(precision, recall), device=self.device)

    def curves(self) -> dict[str, Any]:
        return {"precision": (self.precision_sum / self.n_posts).tolist()}
