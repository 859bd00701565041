"""Every metric that a post's labels allow, for every method on the same posts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from idg_lightning.data.corpus import Post
from idg_lightning.evaluation.protocol import EvaluationProtocol
from idg_lightning.evaluation.results import Estimate, MethodResults
from idg_lightning.explanation import Explanation
from idg_lightning.metrics.bootstrap import PerPost, interval, intervals
from idg_lightning.metrics.faithfulness import Faithfulness, Probability, by_rank, differs_from_previous, masks_for
from idg_lightning.metrics.levels import HighOrder
from idg_lightning.metrics.normalised import NormalisedFaithfulness
from idg_lightning.metrics.phrases import KnownAnswers, PhraseAgreement, beyond_parts
from idg_lightning.metrics.plausibility import Plausibility
from idg_lightning.metrics.spans import SpanOverlap, select_spans
from idg_lightning.text.tree import Tree

LOWER_IS_BETTER = ("sufficiency", "sufficiency_normalised")
PAIRED_ACROSS_RUNS = ("auprc", "agreement@1", *Faithfulness.names, *NormalisedFaithfulness.names)
FEWEST_POSTS_TO_COMPARE = 10
"""A bootstrap over fewer is far too sure of itself: one post gives an interval of no width."""
LEANING_CLASS = 1
"""The class that a positive phrase label leans to."""


class _Key(NamedTuple):
    """What one metric object counts."""

    method: str
    kind: type[PerPost]
    arguments: tuple[Any, ...] = ()
    of_class: str | None = None


class MethodScores:
    """Posts may come in any order, and on any rank: each has its `position` in the data."""

    def __init__(self, protocol: EvaluationProtocol) -> None:
        self.protocol = protocol
        self.metrics: dict[_Key, PerPost] = {}
        self.positions: dict[_Key, list[int]] = defaultdict(list)
        self.supervised: set[str] = set()
        self._faithfulness = Faithfulness(protocol.top)
        self._high_order = HighOrder()

    def masks(self, explanations: Iterable[Explanation]) -> np.ndarray:
        """Every word mask under which `update` will ask for the probability."""
        selections = []
        for explanation in explanations:
            selections.append(self._faithfulness.selections(_seen_scores(explanation)))
            if self.protocol.has_levels(explanation):
                selections.append(self._high_order.selections(explanation.tree, _values(explanation)))
        stacked = np.vstack(selections)
        return masks_for(stacked[differs_from_previous(stacked)])

    def update(
        self,
        position: int,
        post: Post,
        target: int,
        explanation: Explanation,
        probability: Probability,
        toward_rationale: int = 1,
        limits: np.ndarray | None = None,
    ) -> None:
        """`toward_rationale` is -1 where the rationale speaks for the opposite of the explained class.

        `limits` are the post's, for normalised faithfulness.
        """
        method = explanation.method
        if explanation.settings.get("supervised"):
            self.supervised.add(method)
            toward_rationale = 1  # its scores are for no class

        def metric(kind: type[PerPost], *arguments: Any, of_class: str | None = None) -> PerPost:
            key = _Key(method, kind, arguments, of_class)
            self.positions[key].append(position)
            return self._metric(key)

        metric(Faithfulness, self.protocol.top).update(_seen_scores(explanation), probability)
        metric(Faithfulness, self.protocol.top, of_class=explanation.label).update(
            _seen_scores(explanation), probability
        )
        if limits is not None:
            metric(NormalisedFaithfulness, self.protocol.top).update(_seen_scores(explanation), probability, limits)
        if self.protocol.has_levels(explanation):
            metric(HighOrder).update(explanation.tree, _values(explanation), probability)
        scores = toward_rationale * np.array(explanation.word_scores)
        rationale = np.array(post.rationale)
        if post.rationale and post.planted:
            metric(KnownAnswers, post.planted).update(explanation.tree, scores, _surplus(explanation), rationale)
        elif post.rationale:
            metric(Plausibility).update(scores, rationale)
            metric(SpanOverlap).update(self._spans(explanation.tree, scores), rationale)
        if post.phrase_labels:
            labelled = [phrase for phrase in explanation.phrases if (phrase.start, phrase.end) in post.phrase_labels]
            direction = 1 if target == LEANING_CLASS else -1
            leanings = np.array([direction * phrase.score for phrase in labelled])
            labels = np.array([post.phrase_labels[phrase.start, phrase.end] for phrase in labelled])
            metric(PhraseAgreement).update(leanings, labels)

    def merge(self, other: MethodScores) -> None:
        self.supervised |= other.supervised
        for key, metric in other.metrics.items():
            self._metric(key).merge_state(metric)
            self.positions[key] += other.positions[key]

    def compute(self, methods: Sequence[str]) -> MethodResults:
        results = MethodResults(
            methods={}, supervised=sorted(self.supervised), by_class={}, differences={}, better_than={}, curves={}
        )
        comparable: dict[str, dict[str, np.ndarray]] = defaultdict(dict)  # by metric and method
        for key in sorted(self.metrics, key=lambda key: (methods.index(key.method), min(self.positions[key]))):
            metric = self.metrics[key]
            metric.reorder(np.argsort(self.positions[key]))
            self.positions[key].sort()
            resampled = metric.resample()
            estimates = intervals(resampled, metric.n_posts)
            if key.of_class is not None:
                results["by_class"].setdefault(key.of_class, {})[key.method] = estimates
                continue
            results["methods"].setdefault(key.method, {}).update(estimates)
            results["curves"].setdefault(key.method, {}).update(metric.curves())
            if key.method not in self.supervised:
                for name in estimates:
                    comparable[name][key.method] = resampled[name]
        for name, by_method in comparable.items():
            differences = {}
            for first, second in combinations(by_method, 2):
                n_posts = int(results["methods"][first][name]["n"])
                differences[first, second] = interval(by_method[first] - by_method[second], n_posts)
            results["differences"][name] = {" - ".join(pair): estimate for pair, estimate in differences.items()}
            results["better_than"][name] = _better_than(name, differences)
        return results

    def by_post(self) -> dict[str, dict[str, dict[int, float]]]:
        """By method, headline metric and position: the values of the metrics that are means over posts."""
        values: dict[str, dict[str, dict[int, float]]] = defaultdict(dict)
        for key, metric in self.metrics.items():
            if key.of_class is None and key.method not in self.supervised:
                for name, column in zip(metric.names, metric.table().T, strict=False):
                    if name in PAIRED_ACROSS_RUNS:
                        values[key.method][name] = dict(zip(self.positions[key], column.tolist(), strict=True))
        return values

    def _metric(self, key: _Key) -> PerPost:
        if key not in self.metrics:
            self.metrics[key] = key.kind(*key.arguments, sync_on_compute=False)
        return self.metrics[key]

    def _spans(self, tree: Tree, scores: np.ndarray) -> list[tuple[int, int]]:
        if not self.protocol.top:
            return select_spans(tree, scores[: tree.n_words])
        top_words = np.flatnonzero(by_rank(scores, self.protocol.top)).tolist()
        return [(word, word + 1) for word in top_words]  # the paper makes each a span of its own


def _better_than(metric: str, differences: Mapping[tuple[str, str], Estimate]) -> dict[str, list[str]]:
    """For each method, those it beats with a paired interval that excludes zero."""
    beaten = defaultdict(list)
    for (first, second), difference in differences.items():
        if difference["n"] < FEWEST_POSTS_TO_COMPARE or difference["low"] <= 0 <= difference["high"]:
            continue
        first_wins = (difference["low"] > 0) != (metric in LOWER_IS_BETTER)
        winner, loser = (first, second) if first_wins else (second, first)
        beaten[winner].append(loser)
    return dict(beaten)


def _seen_scores(explanation: Explanation) -> np.ndarray:
    return np.array(explanation.word_scores[: explanation.n_seen])


def _values(explanation: Explanation) -> np.ndarray:
    return np.array([phrase.value for phrase in explanation.phrases])


def _surplus(explanation: Explanation) -> np.ndarray:
    phrases = explanation.phrases
    scores = np.array([phrase.score for phrase in phrases])
    interactions = None if phrases[0].interaction is None else np.array([phrase.interaction for phrase in phrases])
    hierarchical = explanation.settings["hierarchical"]
    return beyond_parts(explanation.tree, scores, _values(explanation), interactions, hierarchical)
