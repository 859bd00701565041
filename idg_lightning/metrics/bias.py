"""Unintended bias by target community (Borkan et al., 2019), as the HateXplain paper reports it."""

from collections.abc import Sequence

import numpy as np

from idg_lightning.metrics.bootstrap import Resampled, post_counts
from idg_lightning.metrics.classification import Auroc

OVERALL = "overall"
KINDS = ("subgroup", "bpsn", "bnsp")
POWER = -5
"""Of the mean over communities, as in HateXplain's bias notebook. It leans toward the worst served."""


def bias_subsets(member: np.ndarray, background: np.ndarray, toxic: np.ndarray) -> list[np.ndarray]:
    """A community's posts for each of the KINDS of AUC. Every array is a boolean by post.

    `subgroup`: its own posts.
    `bpsn` (background positive, subgroup negative): low when the community draws false alarms.
    `bnsp` (background negative, subgroup positive): low when attacks on it are missed.
    """
    bpsn = (background & toxic) | (member & ~toxic)
    bnsp = (background & ~toxic) | (member & toxic)
    return [member, bpsn, bnsp]


def power_mean(areas: np.ndarray) -> np.ndarray:
    """(mean of area^POWER)^(1 / POWER) along the first axis, over the areas that are defined."""
    n_defined = np.isfinite(areas).sum(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean_power = np.nansum(areas**POWER, 0) / n_defined
        return mean_power ** (1 / POWER)


def bias_aucs(
    toxicity: np.ndarray,
    toxic: np.ndarray,
    communities: Sequence[Sequence[str]],
    against_all: bool = False,
    fewest: int = 0,
) -> dict[str, Resampled]:
    """By community, the AUC on each of its `bias_subsets`; and as `overall`, their `power_mean`.

    A community's background is the other posts that name a community. A post that names none is in no subset,
    unless the background is all other posts, as Borkan et al. have it. An AUC that would rest on under
    `fewest` of the community's toxic posts, or of its others, is undefined.
    """
    names = sorted(set().union(*communities))
    if not names:
        return {}
    names_any = np.array([against_all or len(named) > 0 for named in communities])  # (posts,)
    subsets: list[np.ndarray] = []
    for name in names:
        member = np.array([name in named for named in communities])  # (posts,)
        member_of_enough = member.copy()
        for side in (toxic, ~toxic):
            if (member & side).sum() < fewest:
                member_of_enough &= ~side
        subsets += bias_subsets(member_of_enough, names_any & ~member, toxic)

    aurocs = [(Auroc(toxicity[subset], toxic[subset]), np.flatnonzero(subset)) for subset in subsets]
    by_resample = []
    for counts in post_counts(len(toxic)):
        by_resample.append([auroc(counts[posts]) for auroc, posts in aurocs])
    areas = np.transpose(by_resample).reshape(len(names), len(KINDS), -1)  # (communities, kinds, resamples)

    results = {}
    for name, by_kind in zip(names, areas, strict=True):
        results[name] = dict(zip(KINDS, by_kind, strict=True))
    results[OVERALL] = dict(zip(KINDS, power_mean(areas), strict=True))
    return results
