"""The last stage: explained posts in, `Metrics` out. Every post is accounted for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.evaluation.groups import group_scores
from idg_lightning.evaluation.masks import looking_up, probabilities_under_masks, search_limits
from idg_lightning.evaluation.posts import NO_CACHE, Cache, ExplainedPost, MaskedProbabilities
from idg_lightning.evaluation.predictions import Prediction, Predictions
from idg_lightning.evaluation.protocol import EvaluationProtocol, rationale_direction
from idg_lightning.evaluation.results import ClassifierResults, Metrics
from idg_lightning.evaluation.scores import MethodScores


class Evaluation:
    """Holds numbers only, so each rank can send its own to be merged.

    A post that any method failed on is left out for all, so that they are compared on the same posts.
    """

    def __init__(self, backend: Backend, methods: Sequence[str], protocol: EvaluationProtocol) -> None:
        protocol.check_methods(methods)
        protocol = protocol.for_backend(backend)
        self.head = backend.head
        self.reading = backend.settings()
        self.answer_shares: list[float] = []
        self.ids: dict[int, str] = {}
        """Of the scored posts, by position."""
        self.methods = list(methods)
        self.protocol = protocol
        self.scores = MethodScores(protocol)
        self.predictions: dict[str, list[Prediction]] = defaultdict(list)
        self.posts: Counter[str] = Counter()
        """How many there were in `all`, and how many `failed` or were `cut`."""
        self.skipped: Counter[str] = Counter()
        self.rationale_faults: Counter[str] = Counter()
        self.not_converged: Counter[str] = Counter()
        self.model_calls: Counter[str] = Counter()

    def add_predictions(self, split: str, posts: Iterable[ExplainedPost]) -> None:
        for one in posts:
            if one.outcome.probabilities is not None:
                is_cut = one.outcome.encoded.is_cut
                self.predictions[split].append(Prediction.of(one.post, one.outcome.probabilities, self.head, is_cut))

    def add_explanations(
        self, backend: Backend, posts: Sequence[ExplainedPost], positions: Sequence[int], cache: Cache = NO_CACHE
    ) -> None:
        """`positions` are the posts' places in the data."""
        counted = {position: one for position, one in zip(positions, posts, strict=True) if self._account_for(one)}
        masks = [self.scores.masks(map(one.outcome.explanations.__getitem__, self.methods)) for one in counted.values()]
        outputs = probabilities_under_masks(backend, list(counted.values()), masks, self.protocol.removal, cache)
        for (position, explained), probabilities in zip(counted.items(), outputs, strict=True):
            limits = None
            if self.protocol.normalised:
                limits = search_limits(backend, explained, probabilities, self.protocol, cache)
            self._score(position, explained, probabilities, limits)

    def merge(self, other: Evaluation) -> None:
        self.scores.merge(other.scores)
        for split, predictions in other.predictions.items():
            self.predictions[split] += predictions
        self.ids |= other.ids
        self.answer_shares += other.answer_shares
        self.posts += other.posts
        self.skipped += other.skipped
        self.rationale_faults += other.rationale_faults
        self.not_converged += other.not_converged
        self.model_calls += other.model_calls

    def compute(self, split: str, parser: dict[str, Any], skipped_rows: Mapping[str, str] | None = None) -> Metrics:
        """`skipped_rows` says why each row that gave no post did not."""
        n_explained = max(self.posts["all"] - self.posts["failed"], 1)
        return {
            "split": split,
            "protocol": self.protocol.name,
            "removal": self.protocol.removal,
            "parser": parser,
            "classes": list(self.head.labels),
            "positive": None if self.head.positive is None else self.head.labels[self.head.positive],
            "decisions": self.head.describe_decisions(),
            "reading": self.reading,
            "answer_share": fmean(self.answer_shares) if self.answer_shares else None,
            "posts": self.posts["all"],
            "failed": self.posts["failed"],
            "truncated": self.posts["cut"],
            "skipped": dict(sorted((self.skipped + Counter((skipped_rows or {}).values())).items())),
            "not_converged": {method: self.not_converged[method] for method in self.methods},
            "rationale_faults": dict(sorted(self.rationale_faults.items())),
            "model_calls": {method: self.model_calls[method] / n_explained for method in self.methods},
            **self._classifier_results(),
            **self.scores.compute(self.methods),
        }

    def by_post(self) -> dict[str, dict[str, dict[str, float]]]:
        """By method, metric and post id, in the data's order, for paired tests between runs."""
        by_id: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
        for method, by_metric in self.scores.by_post().items():
            for name, values in by_metric.items():
                by_id[method][name] = {self.ids[position]: values[position] for position in sorted(values)}
        return by_id

    def _account_for(self, explained: ExplainedPost) -> bool:
        """Count the post, and say whether it goes on to be scored."""
        outcome = explained.outcome
        self.posts["all"] += 1
        self.posts["cut"] += outcome.encoded.is_cut
        if outcome.answer_share is not None:
            self.answer_shares.append(outcome.answer_share)
        for method in self.methods:
            if method not in outcome.explanations:
                self._fail(outcome.failures[method])
                return False
        for method in self.methods:
            self.not_converged[method] += not outcome.explanations[method].converged
            self.model_calls[method] += outcome.explanations[method].model_calls or 0
        if explained.post.rationale_fault:
            self.rationale_faults[explained.post.rationale_fault] += 1
        if reason := self.protocol.reason_to_skip(explained, self.head):
            self.skipped[reason] += 1
        return reason is None

    def _score(
        self, position: int, explained: ExplainedPost, probabilities: MaskedProbabilities, limits: np.ndarray | None
    ) -> None:
        if None in probabilities.values():
            self._fail("output under a mask not finite")
            return
        post = explained.post
        self.ids[position] = post.id
        direction = rationale_direction(explained, self.head)
        if post.rationale and not direction:
            self.rationale_faults["for another class than the target"] += 1
            post = replace(post, rationale=None)
        assert explained.outcome.target is not None
        for method in self.methods:
            explanation = explained.outcome.explanations[method]
            probability = looking_up(probabilities)
            self.scores.update(position, post, explained.outcome.target, explanation, probability, direction, limits)

    def _fail(self, cause: str) -> None:
        self.posts["failed"] += 1
        self.skipped[cause] += 1

    def _classifier_results(self) -> ClassifierResults:
        results = ClassifierResults(
            classifier={},
            validation={},
            per_class={},
            classifier_curves={},
            classifier_truncated={},
            bias={},
            groups=group_scores(self.predictions["test"], self.head),
        )
        for split in ("val", "test"):
            predictions = Predictions(self.predictions[split], self.head)
            if not predictions:
                continue
            overall, results["per_class"][split] = predictions.estimates()
            results["classifier_curves"][split] = predictions.curves()
            results["classifier_truncated"][split] = sum(one.is_cut for one in predictions.posts)
            if split == "val":
                results["validation"] = overall
            else:
                results["classifier"] = overall
                results["bias"] = predictions.bias()
        return results
