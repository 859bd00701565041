"""The classifier's own figures, for one label a post or several."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torchmetrics.functional.classification import binary_roc

from idg_lightning.metrics.bootstrap import Resampled, ratio

ROC_DECIMALS = 3


@dataclass(frozen=True)
class Decisions:
    """Arrays by post and class."""

    probabilities: np.ndarray
    predicted: np.ndarray
    true: np.ndarray
    known: np.ndarray
    """Where the label says either way. Elsewhere `true` is False, and nothing is counted."""

    @property
    def hits(self) -> np.ndarray:
        return self.predicted & self.true

    @property
    def false_alarms(self) -> np.ndarray:
        return self.predicted & self.known & ~self.true

    @property
    def misses(self) -> np.ndarray:
        return ~self.predicted & self.true

    @property
    def rankable(self) -> np.ndarray:
        """The classes with posts on both sides, which an ROC curve needs."""
        return np.flatnonzero(self.true.any(0) & (self.known & ~self.true).any(0))


class Auroc:
    """The area under the ROC curve with each post counted any number of times, sorted once for all resamples.

    It is the share of (positive, negative) pairs in which the positive post scores higher, with a tie as half.
    """

    def __init__(self, scores: np.ndarray, positive: np.ndarray) -> None:
        self.ranks = np.unique(scores, return_inverse=True)[1]
        self.positive = positive

    def __call__(self, counts: np.ndarray) -> float:
        positives = np.bincount(self.ranks, counts * self.positive)  # (distinct scores,), ascending
        negatives = np.bincount(self.ranks, counts * ~self.positive)
        negatives_beaten = negatives.cumsum() - negatives / 2
        return float(ratio(positives @ negatives_beaten, positives.sum() * negatives.sum(), np.nan))


def classification_scores(
    decisions: Decisions, positive: int | None, resamples: Iterable[np.ndarray]
) -> tuple[Resampled, Resampled]:
    """The overall scores (resamples,), and every class's precision, recall and F1 (resamples, classes).

    Overall precision, recall, F1 and AUROC are those of `positive`, or else the mean over the classes that occur.
    Accuracy is the share of posts with no wrong decision. Each resample says how often each post counts.
    """
    outcomes = np.stack([decisions.hits, decisions.false_alarms, decisions.misses], 1)  # (posts, 3, classes)
    by_post = outcomes.reshape(len(outcomes), -1).astype(float)
    right = ~outcomes[:, 1:].any((1, 2))
    ranked = [index for index in decisions.rankable if positive in (None, index)]
    aurocs = [Auroc(decisions.probabilities[:, index], decisions.true[:, index]) for index in ranked]
    totals, accuracy, auroc = [], [], []
    for counts in resamples:
        totals.append(counts @ by_post)
        accuracy.append(counts @ right / counts.sum())
        areas = [area(counts * decisions.known[:, index]) for area, index in zip(aurocs, ranked, strict=True)]
        auroc.append(np.mean(areas) if areas else np.nan)

    hits, false_alarms, misses = np.reshape(totals, (len(totals), 3, -1)).swapaxes(0, 1)
    by_class = {
        "precision": ratio(hits, hits + false_alarms),
        "recall": ratio(hits, hits + misses),
        "f1": ratio(2 * hits, 2 * hits + false_alarms + misses),
    }
    occurring = outcomes.sum((0, 1)) > 0
    reported = occurring if positive is None else np.arange(len(occurring)) == positive
    overall = {"accuracy": np.array(accuracy)}
    for name, values in by_class.items():
        overall[name] = _mean_over(values, reported)
    overall["macro_f1"] = _mean_over(by_class["f1"], occurring)
    overall["auroc"] = np.array(auroc)
    return overall, by_class


def classification_curves(decisions: Decisions, positive: int | None) -> dict[str, Any]:
    """The ROC curve of `positive`, or of each class, against the rest; and the counts of decisions.

    Those are a `confusion` matrix (true by predicted) where each post has one label and one decision. Otherwise they
    are `outcomes`: each class's hits, false alarms, misses and correct rejections.
    """
    roc = {}
    for index in decisions.rankable:
        if positive in (None, index):
            known = decisions.known[:, index]
            roc[str(index)] = _roc(decisions.probabilities[known, index], decisions.true[known, index])
    counted = decisions.predicted & decisions.known
    one_label_each = decisions.known.all() and (decisions.true.sum(1) == 1).all()
    one_decision_each = (counted.sum(1) == 1).all()
    if one_label_each and one_decision_each and counted.shape[1] > 1:
        return {"confusion": (decisions.true.T.astype(int) @ counted).tolist(), "roc": roc}
    rejections = decisions.known & ~decisions.true & ~decisions.predicted
    outcomes = np.stack([decisions.hits, decisions.false_alarms, decisions.misses, rejections], 2).sum(0)
    return {"outcomes": outcomes.tolist(), "roc": roc}


def _mean_over(by_class: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return ratio(by_class[:, chosen].sum(1), chosen.sum(), np.nan)


def _roc(scores: np.ndarray, true: np.ndarray) -> list[list[float]]:
    false_alarm_rate, hit_rate, _ = binary_roc(torch.from_numpy(scores), torch.from_numpy(true).long())
    points = np.column_stack([false_alarm_rate, hit_rate]).astype(float).round(ROC_DECIMALS)
    return np.unique(points, axis=0).T.tolist()
