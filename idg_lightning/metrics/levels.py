"""High-order faithfulness: the threshold curves of each tree level, corrected for support and span length.

A level's support is the number of posts that reach it. Its coverage in a post is its longest span ÷ the post's length.
"""

from typing import Any

import numpy as np
import torch

from idg_lightning.metrics.bootstrap import PerPost, Resampled, ratio
from idg_lightning.metrics.faithfulness import THRESHOLDS, Probability, areas, by_threshold, drops
from idg_lightning.text.tree import Tree

DRAWN_LEVELS = 128
"""Curves are kept for this many levels. The metrics use every level."""
CURVE_DECIMALS = 5
COLUMNS = ("support", "coverage", "aucpc", "aospc")
"""What a post's row holds for each level that it reaches. Its support is 1."""


def by_level(tree: Tree, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the levels below the root: their selections (levels, thresholds, words), and their coverage (levels,)."""
    starts, ends = tree.bounds
    lengths = ends - starts  # (nodes,)
    selections = []
    coverage = []
    for level in tree.levels()[:-1]:
        selected_nodes = by_threshold(values[level])  # (thresholds, the level's nodes)
        selections.append(selected_nodes.repeat(lengths[level], axis=1))
        coverage.append(lengths[level].max() / tree.n_words)
    return np.array(selections), np.array(coverage)


def level_weights(support: np.ndarray, coverage_sum: np.ndarray) -> np.ndarray:
    """support / mean coverage = support² / coverage_sum, scaled to add up to 1 along the last axis, the levels."""
    weights = ratio(support**2, coverage_sum)
    return weights / weights.sum(-1, keepdims=True)


def weighted_area(area_sum: np.ndarray, support: np.ndarray, coverage_sum: np.ndarray) -> np.ndarray:
    """Σ_levels weight · area_sum / support. The sums are over posts, and may all be divided by one number."""
    weight_of_a_post = ratio(level_weights(support, coverage_sum), support)  # (..., levels)
    return (weight_of_a_post * area_sum).sum(-1)


class HighOrder(PerPost):
    """Takes trees of two or more words."""

    curve_sums: torch.Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("curve_sums", torch.zeros(2, DRAWN_LEVELS, len(THRESHOLDS), dtype=torch.float64), "sum")

    def selections(self, tree: Tree, values: np.ndarray) -> np.ndarray:
        """Those whose `masks_for` this metric will ask the probability under."""
        return by_level(tree, values)[0].reshape(-1, tree.n_words)

    def update(self, tree: Tree, values: np.ndarray, probability: Probability) -> None:
        selections, coverage = by_level(tree, values)
        curves = drops(selections, probability)  # (2, levels, thresholds)
        aucpc, aospc = areas(curves)  # (levels,) each
        support = np.ones_like(coverage)
        self.add(np.column_stack([support, coverage, aucpc, aospc]))
        self.curve_sums[:, : len(coverage)] += torch.as_tensor(curves[:, :DRAWN_LEVELS], device=self.device)

    def statistics(self, means: np.ndarray) -> Resampled:
        columns = means.reshape(len(means), -1, len(COLUMNS))  # (resamples, levels, columns)
        support, coverage, aucpc, aospc = np.moveaxis(columns, 2, 0)
        return {
            "aucpc_ho": weighted_area(aucpc, support, coverage),
            "aospc_ho": weighted_area(aospc, support, coverage),
        }

    def curves(self) -> dict[str, Any]:
        sums = self.table().sum(0).reshape(-1, len(COLUMNS))  # (levels, columns)
        support, coverage_sum, _, _ = sums[:DRAWN_LEVELS].T
        curve_sums = self.curve_sums[:, : len(support)].cpu().numpy()  # (2, levels, thresholds)
        comprehensiveness, sufficiency = curve_sums / support[:, None]
        levels = {
            "support": support,
            "coverage": coverage_sum / support,
            "weight": level_weights(support, coverage_sum),
            "comprehensiveness": comprehensiveness,
            "sufficiency": sufficiency,
        }
        return {"levels": {name: values.round(CURVE_DECIMALS).tolist() for name, values in levels.items()}}
