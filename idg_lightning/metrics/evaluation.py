"""Every metric that a post's labels allow, for every method on the same posts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from idg_lightning.explanation import Explanation
from idg_lightning.metrics.bootstrap import PerPost, interval, intervals
from idg_lightning.metrics.faithfulness import Faithfulness, Probability, by_rank, by_threshold, masks_for
from idg_lightning.metrics.levels import HighOrder, by_level
from idg_lightning.metrics.phrases import KnownAnswers, PhraseAgreement, beyond_parts
from idg_lightning.metrics.plausibility import Plausibility
from idg_lightning.metrics.spans import SpanOverlap, select_spans
from idg_lightning.storage.files import Record

LOWER_IS_BETTER = ("sufficiency",)


@dataclass(frozen=True)
class Protocol:
    """Which posts count, and how words are chosen for the rank-based and span metrics."""

    name: str
    correct_only: bool
    rationale_only: bool
    top: int | None
    high_order: Collection[str] | None = None
    """The methods whose tree levels are scored; by default, all that score phrases."""

    def has_levels(self, explanation: Explanation) -> bool:
        wanted = self.high_order is None or explanation.method in self.high_order
        return wanted and explanation.settings["hierarchical"] and explanation.n_seen > 1

    def reason_to_skip(self, post: Record) -> str | None:
        if self.correct_only and post["label"] not in (None, int(np.argmax(post["probabilities"]))):
            return "misclassified"
        return "no rationale" if self.rationale_only and not post["rationale"] else None

    def masks(self, explanations: Iterable[Explanation]) -> np.ndarray:
        """Every word mask under which the faithfulness metrics need the model's output."""
        selections = []
        for explanation in explanations:
            selections += [by_threshold(_seen(explanation)), by_rank(_seen(explanation), self.top)]
            if self.has_levels(explanation):
                selections.extend(by_level(explanation.tree, _values(explanation))[0])
        stacked = np.vstack(selections)
        changes = np.r_[True, (stacked[1:] != stacked[:-1]).any(1)]
        return masks_for(stacked[changes])


PROTOCOLS = {
    "thesis": Protocol("thesis", correct_only=True, rationale_only=False, top=None),
    "hatexplain": Protocol("hatexplain", correct_only=False, rationale_only=True, top=5),
}


class Evaluation:
    """`update` takes a post as `predictions/<split>.jsonl` holds it."""

    def __init__(self, protocol: Protocol, classes: list[str]) -> None:
        self.protocol, self.classes = protocol, classes
        self.metrics: dict[str, dict[Any, PerPost]] = defaultdict(dict)
        self.by_class: dict[str, dict[str, Faithfulness]] = defaultdict(dict)
        self.supervised: set[str] = set()

    def update(self, post: Record, explanations: Mapping[str, Explanation], probability: Probability) -> None:
        predicted = int(np.argmax(post["probabilities"]))
        for method, explanation in explanations.items():
            if explanation.settings.get("supervised"):
                self.supervised.add(method)
            self._metric(method, Faithfulness, self.protocol.top).update(_seen(explanation), probability)
            of_class = self.by_class[self.classes[predicted]]
            if method not in of_class:
                of_class[method] = Faithfulness(self.protocol.top, sync_on_compute=False)
            of_class[method].update(_seen(explanation), probability)
            if self.protocol.has_levels(explanation):
                self._metric(method, HighOrder).update(explanation.tree, _values(explanation), probability)
            if post["rationale"]:
                self._update_plausibility(method, explanation, np.array(post["rationale"]), post["planted"])
            if post["phrase_labels"]:
                labels = {(start, end): label for start, end, label in post["phrase_labels"]}
                pairs = [(p.score, labels[p.start, p.end]) for p in explanation.phrases if (p.start, p.end) in labels]
                scores, gold = np.array(pairs).T
                self._metric(method, PhraseAgreement).update(scores if predicted == 1 else -scores, gold)

    def compute(self) -> Record:
        methods: Record = {method: {} for method in self.metrics}
        curves: Record = {method: {} for method in self.metrics}
        comparable: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for method, metrics in self.metrics.items():
            for metric in metrics.values():
                resampled = metric.resample()
                methods[method] |= (defined := intervals(resampled, metric.update_count))
                curves[method] |= metric.curves()
                for name in defined if method not in self.supervised else ():
                    comparable[name][method] = resampled[name]
        by_class = {
            name: {method: intervals(metric.resample(), metric.update_count) for method, metric in metrics.items()}
            for name, metrics in self.by_class.items()
        }
        differences = {
            name: {
                f"{first} - {second}": interval(values[first] - values[second], methods[first][name]["n"])
                for first, second in combinations(values, 2)
            }
            for name, values in comparable.items()
        }
        return {
            "methods": methods,
            "supervised": sorted(self.supervised),
            "by_class": by_class,
            "differences": differences,
            "better_than": {name: _better_than(name, pairs) for name, pairs in differences.items()},
            "curves": curves,
        }

    def _update_plausibility(self, method: str, explanation: Explanation, rationale: np.ndarray, rule: Any) -> None:
        scores = np.array(explanation.word_scores)
        if rule:
            tree, phrases = explanation.tree, explanation.phrases
            phrase_scores = np.array([phrase.score for phrase in phrases])
            interactions = None if phrases[0].interaction is None else np.array([p.interaction for p in phrases])
            hierarchical = explanation.settings["hierarchical"]
            surplus = beyond_parts(tree, phrase_scores, _values(explanation), interactions, hierarchical)
            self._metric(method, KnownAnswers, rule).update(tree, scores, surplus, rationale)
            return
        self._metric(method, Plausibility).update(scores, rationale)
        if self.protocol.top:  # the paper makes each top word a span of its own
            spans = [(int(word), int(word) + 1) for word in np.flatnonzero(by_rank(scores, self.protocol.top))]
        else:
            spans = select_spans(explanation.tree, _seen(explanation))
        self._metric(method, SpanOverlap).update(spans, rationale)

    def _metric(self, method: str, kind: type[PerPost], *arguments: Any) -> PerPost:
        metrics = self.metrics[method]
        if (kind, arguments) not in metrics:
            metrics[kind, arguments] = kind(*arguments, sync_on_compute=False)
        return metrics[kind, arguments]


def _better_than(metric: str, differences: Mapping[str, Record]) -> dict[str, list[str]]:
    """For each method, those it beats with a paired interval that excludes zero."""
    beaten = defaultdict(list)
    for pair, difference in differences.items():
        first, second = pair.split(" - ")
        if difference["low"] > 0 or difference["high"] < 0:
            first_wins = (difference["low"] > 0) != (metric in LOWER_IS_BETTER)
            beaten[first if first_wins else second].append(second if first_wins else first)
    return dict(beaten)


def _seen(explanation: Explanation) -> np.ndarray:
    return np.array(explanation.word_scores[: explanation.n_seen])


def _values(explanation: Explanation) -> np.ndarray:
    return np.array([phrase.value for phrase in explanation.phrases])
