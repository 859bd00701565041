"""Unintended bias by target community (Borkan et al., 2019), as the HateXplain paper reports it."""

from collections.abc import Sequence

import numpy as np

from idg_lightning.metrics.bootstrap import Resampled, post_counts
from idg_lightning.metrics.classification import Auroc

POWER = -5
"""Of the mean over communities: it leans toward the worst served."""


def bias_aucs(toxicity: np.ndarray, toxic: np.ndarray, communities: Sequence[Sequence[str]]) -> dict[str, Resampled]:
    """By community, and as `overall`, the AUC on three subsets of posts.

    `subgroup`: its own. `bpsn`: its normal posts and others' toxic ones, low when it draws false alarms.
    `bnsp`: its toxic posts and others' normal ones, low when attacks on it are missed.
    The others are the posts that name another community. A post that names none is in no subset.
    """
    area = Auroc(toxicity, toxic)
    named = np.array([len(names) > 0 for names in communities])
    subsets = {}
    for name in sorted({name for names in communities for name in names}):
        member = np.array([name in names for names in communities])
        subsets[name] = {"subgroup": member, "bpsn": named & (member != toxic), "bnsp": named & (member == toxic)}
    if not subsets:
        return {}
    areas = np.array(
        [
            [[area(counts * subset) for subset in own.values()] for own in subsets.values()]
            for counts in post_counts(len(toxic))
        ]
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        overall = (np.nansum(areas**POWER, 1) / np.isfinite(areas).sum(1)) ** (1 / POWER)
    by_name = zip([*subsets, "overall"], [*areas.transpose(1, 2, 0), overall.T], strict=True)
    return {name: dict(zip(("subgroup", "bpsn", "bnsp"), values, strict=True)) for name, values in by_name}
