"""The classifier's predictions on labelled posts, and the figures that follow from them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from idg_lightning.classes import Head
from idg_lightning.data.corpus import Post
from idg_lightning.evaluation.results import Scores
from idg_lightning.metrics.bias import OVERALL, bias_aucs
from idg_lightning.metrics.bootstrap import intervals, post_counts
from idg_lightning.metrics.classification import Decisions, classification_curves, classification_scores

SMALLEST_PROBABILITY = np.finfo(float).tiny


class Prediction(NamedTuple):
    id: str
    probabilities: Sequence[float]
    truth: dict[int, bool]
    communities: tuple[str, ...]
    is_cut: bool = False
    groups: tuple[str, ...] = ()

    @classmethod
    def of(cls, post: Post, probabilities: Sequence[float], head: Head, is_cut: bool = False) -> Prediction:
        truth = head.truth(post.label, post.flags)
        return cls(post.id, probabilities, truth, post.communities, is_cut, post.groups)


class Predictions:
    """Those of one split that have a label. They are sorted, so it does not matter who made them, or when."""

    def __init__(self, predictions: Sequence[Prediction], head: Head) -> None:
        self.posts = sorted((one for one in predictions if one.truth), key=lambda one: one.id)
        self.head = head
        self.classes = list(head.scored)
        self.positive = self.classes.index(head.positive) if head.positive in self.classes else None
        shape = len(self.posts), len(head.labels)
        predicted, true, known = np.zeros((3, *shape), bool)
        for row, one in enumerate(self.posts):
            predicted[row, head.decide(one.probabilities)] = True
            true[row, list(one.truth)] = list(one.truth.values())
            known[row, list(one.truth)] = True
        self.probabilities = np.array([one.probabilities for one in self.posts], float).reshape(shape)
        self.decisions = Decisions(*(table[:, self.classes] for table in (self.probabilities, predicted, true, known)))

    def __len__(self) -> int:
        return len(self.posts)

    def means(self) -> dict[str, float]:
        """The loss, and those scores that are defined, without intervals."""
        overall, _ = classification_scores(self.decisions, self.positive, [np.ones(len(self))])
        scores = {name: float(values[0]) for name, values in overall.items() if np.isfinite(values[0])}
        return {"loss": self._loss(), **scores}

    def estimates(self) -> tuple[Scores, dict[str, Scores]]:
        """Overall, and by class. A class's `support` is its number of posts."""
        overall, by_class = classification_scores(self.decisions, self.positive, post_counts(len(self)))
        per_class = {}
        for column, index in enumerate(self.classes):
            own = {name: values[:, column] for name, values in by_class.items()}
            support = int(self.decisions.true[:, column].sum())
            if support or self.decisions.false_alarms[:, column].any():  # else all three are 0 / 0
                per_class[self.head.labels[index]] = intervals(own, support)
        return intervals(overall, len(self)), per_class

    def curves(self) -> dict[str, Any]:
        names = [self.head.labels[index] for index in self.classes]
        return {"classes": names, **classification_curves(self.decisions, self.positive)}

    def bias(self) -> dict[str, Scores]:
        """For HateXplain, whose first class is normal and whose others are toxic."""
        communities = [one.communities for one in self.posts]
        areas = bias_aucs(1 - self.probabilities[:, 0], ~self.decisions.true[:, 0], communities)
        results = {}
        for name, own in areas.items():
            n_posts = sum(bool(named) if name == OVERALL else name in named for named in communities)
            results[name] = intervals(own, n_posts)
        return results

    def _loss(self) -> float:
        """Cross-entropy: the mean of -log p over the true classes, and for sigmoids of -log (1 - p) over the false."""
        decisions = self.decisions
        likelihoods = np.where(decisions.true, decisions.probabilities, 1 - decisions.probabilities)
        counted = decisions.known if self.head.sigmoid or not decisions.true.any() else decisions.true
        return float(-np.log(likelihoods[counted].clip(min=SMALLEST_PROBABILITY)).mean())
