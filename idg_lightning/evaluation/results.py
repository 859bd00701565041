"""What an evaluation gives, which is also the content of `metrics.json`. docs/outputs.md describes each key."""

from typing import Any, TypedDict

Estimate = dict[str, float]
"""`mean`, and the `low` and `high` ends of its 95% interval over `n` posts."""
Scores = dict[str, Estimate]
"""By metric."""
GroupScores = dict[str, dict[str, Scores]]
"""By class and group."""


class ClassifierResults(TypedDict):
    classifier: Scores
    validation: Scores
    per_class: dict[str, dict[str, Scores]]
    classifier_curves: dict[str, dict[str, Any]]
    classifier_truncated: dict[str, int]
    bias: dict[str, Scores]
    groups: GroupScores


class MethodResults(TypedDict):
    methods: dict[str, Scores]
    supervised: list[str]
    by_class: dict[str, dict[str, Scores]]
    differences: dict[str, dict[str, Estimate]]
    better_than: dict[str, dict[str, list[str]]]
    curves: dict[str, dict[str, Any]]


class Metrics(ClassifierResults, MethodResults):
    split: str
    protocol: str
    removal: str | None
    parser: dict[str, Any]
    classes: list[str]
    positive: str | None
    decisions: str | None
    reading: dict[str, Any]
    answer_share: float | None
    posts: int
    failed: int
    truncated: int
    skipped: dict[str, int]
    not_converged: dict[str, int]
    rationale_faults: dict[str, int]
    model_calls: dict[str, float]
