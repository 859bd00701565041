"""How often a model flags each group's posts, how often it errs on them, and the bias AUCs."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from idg_lightning.classes import NO_OUTPUT, Head
from idg_lightning.evaluation.predictions import Prediction
from idg_lightning.evaluation.results import Estimate, GroupScores, Scores
from idg_lightning.metrics.bias import OVERALL, bias_aucs
from idg_lightning.metrics.bootstrap import intervals

UNGROUPED = "(no group)"
MOST_CLASSES = 12
FEWEST_FOR_AUC = 5
"""Of a group's posts on one side. A bootstrap of one post would be sure of whatever it shows."""


def group_scores(predictions: Sequence[Prediction], head: Head) -> GroupScores:
    """For the positive class; without one, for each of those that are most often decided for."""
    if head.regression or not any(one.groups or one.communities for one in predictions):
        return {}
    posts = sorted(predictions, key=lambda one: one.id)  # the bootstrap draws by position
    decisions = [head.decide(one.probabilities) for one in posts]
    classes = [head.positive] if head.positive is not None else _commonest_classes(decisions, head)
    scores = {}
    for index in classes:
        decided = np.array([index in own for own in decisions])
        scores[head.labels[index]] = _of_class(posts, index, decided)
    return scores


def _commonest_classes(decisions: Sequence[list[int]], head: Head) -> list[int]:
    counts = Counter(index for own in decisions for index in own)
    with_output = [index for index in head.scored if head.columns[index] != NO_OUTPUT]
    return sorted(sorted(with_output, key=lambda index: -counts[index])[:MOST_CLASSES])


def _of_class(posts: Sequence[Prediction], index: int, decided: np.ndarray) -> dict[str, Scores]:
    known = np.array([index in one.truth for one in posts])
    true = np.array([one.truth.get(index, False) for one in posts])
    groups = [[_row_name(name) for name in one.groups or one.communities] for one in posts]
    members = {name: np.array([name in own for own in groups]) for name in sorted(set().union(*groups))}
    if not all(groups):
        members[UNGROUPED] = np.array([not own for own in groups])
    members[OVERALL] = np.ones(len(posts), bool)

    rows = {}
    for name, member in members.items():
        outcomes = {
            "flagged": decided[member],
            "error_rate": (decided != true)[member & known],
            "false_positive_rate": decided[member & known & ~true],
            "false_negative_rate": ~decided[member & true],
        }
        rows[name] = {metric: _rate(own) for metric, own in outcomes.items() if len(own)}
    if any(one.groups for one in posts):  # HateXplain's communities have the paper's AUCs, under `bias`
        probabilities = np.array([one.probabilities[index] for one in posts])
        labelled_groups = [groups[row] for row in np.flatnonzero(known)]
        by_group = bias_aucs(probabilities[known], true[known], labelled_groups, True, FEWEST_FOR_AUC)
        for name, areas in by_group.items():
            rows[name] |= intervals(areas, int((members[name] & known).sum()))
    return rows


def _row_name(group: str) -> str:
    return f"{group} (the group)" if group in (OVERALL, UNGROUPED) else group


def _rate(outcomes: np.ndarray) -> Estimate:
    """With Wilson's interval. A bootstrap would be sure of a rate of 0 in five posts."""
    from scipy.stats import binomtest

    low, high = binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci(method="wilson")
    return {"mean": float(outcomes.mean()), "low": float(low), "high": float(high), "n": len(outcomes)}
