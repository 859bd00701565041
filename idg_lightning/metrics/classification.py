"""The classifier's own figures."""

from typing import Any

import numpy as np
import torch
from torchmetrics.functional import classification as functional

from idg_lightning.metrics.bootstrap import Resampled, post_counts, ratio


class Auroc:
    """The area under the ROC curve with each post counted any number of times, sorted once for all resamples."""

    def __init__(self, scores: np.ndarray, positive: np.ndarray) -> None:
        self.ranks, self.positive = np.unique(scores, return_inverse=True)[1], positive

    def __call__(self, counts: np.ndarray) -> float:
        positives, negatives = (np.bincount(self.ranks, counts * side) for side in (self.positive, ~self.positive))
        wins = positives @ (negatives.cumsum() - negatives / 2)
        return float(ratio(wins, positives.sum() * negatives.sum(), np.nan))


def classification_scores(probabilities: np.ndarray, labels: np.ndarray) -> Resampled:
    """With two classes, precision, recall, F1 and AUROC are class 1's; with more, the mean over those present."""
    n_classes = probabilities.shape[1]
    predicted, gold = torch.from_numpy(probabilities.argmax(1)), torch.from_numpy(labels)
    # Hits, false alarms, correct rejections and misses of each post and class.
    outcomes = functional.multiclass_stat_scores(predicted[:, None], gold[:, None], n_classes, None, 1, "samplewise")
    table = outcomes[..., :4].reshape(len(labels), -1).double().numpy()
    present = np.union1d(predicted, labels)
    reported = [1] if n_classes == 2 else present
    aurocs = [Auroc(probabilities[:, k], labels == k) for k in ([1] if n_classes == 2 else np.unique(labels))]
    totals, auroc = zip(
        *((counts @ table, np.mean([area(counts) for area in aurocs])) for counts in post_counts(len(labels))),
        strict=True,
    )
    hits, alarms, _, misses = np.moveaxis(np.reshape(totals, (-1, n_classes, 4)), 2, 0)
    f1 = ratio(2 * hits, 2 * hits + alarms + misses)
    return {
        "accuracy": hits.sum(1) / len(labels),
        "precision": ratio(hits, hits + alarms)[:, reported].mean(1),
        "recall": ratio(hits, hits + misses)[:, reported].mean(1),
        "f1": f1[:, reported].mean(1),
        "macro_f1": f1[:, present].mean(1),
        "auroc": np.array(auroc),
    }


def classification_curves(probabilities: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    """The confusion matrix (true by predicted), and each class's ROC curve against the rest."""
    n_classes, scores, gold = (probabilities.shape[1], torch.from_numpy(probabilities), torch.from_numpy(labels))
    roc = {}
    for index in [1] if n_classes == 2 else range(n_classes):
        if 0 < (gold == index).sum() < len(gold):
            alarms, hits, _ = functional.binary_roc(scores[:, index], (gold == index).long())
            points = np.unique(np.column_stack([alarms, hits]).astype(float).round(3), axis=0)
            roc[str(index)] = points.T.tolist()
    return {"confusion": functional.multiclass_confusion_matrix(scores, gold, n_classes).tolist(), "roc": roc}
