"""High-order faithfulness: the threshold curves of each tree level, corrected for support and span length."""

from typing import Any

import numpy as np
import torch

from idg_lightning.metrics.bootstrap import PerPost, Resampled, ratio
from idg_lightning.metrics.faithfulness import THRESHOLDS, Probability, areas, by_threshold, drops
from idg_lightning.text.tree import Tree

DRAWN_LEVELS = 128
"""Curves are kept for this many levels. The metrics use every level."""


def by_level(tree: Tree, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each level below the root: its selections (thresholds, words), and its longest span's share."""
    levels = tree.levels()[:-1]
    lengths = np.array([end - start for start, end in tree.spans])
    selections = [by_threshold(values[level]).repeat(lengths[level], axis=1) for level in levels]
    return np.array(selections), np.array([lengths[level].max() / tree.n_words for level in levels])


def level_weights(support: np.ndarray, coverage_sum: np.ndarray) -> np.ndarray:
    """Support over mean coverage, scaled to add up to 1."""
    weights = ratio(support**2, coverage_sum)
    return weights / weights.sum(-1, keepdims=True)


class HighOrder(PerPost):
    """Takes trees of two or more words. A post's row holds 1, coverage, AUCPC and AOSPC for each level."""

    curve_sums: torch.Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("curve_sums", torch.zeros(2, DRAWN_LEVELS, len(THRESHOLDS), dtype=torch.float64), "sum")

    def update(self, tree: Tree, values: np.ndarray, probability: Probability) -> None:
        selections, coverage = by_level(tree, values)
        curves = drops(selections, probability)
        self.add(np.column_stack([np.ones_like(coverage), coverage, *areas(curves)]))
        self.curve_sums[:, : len(coverage)] += torch.as_tensor(curves[:, :DRAWN_LEVELS], device=self.device)

    def statistics(self, means: np.ndarray) -> Resampled:
        support, coverage, aucpc, aospc = np.moveaxis(means.reshape(len(means), -1, 4), 2, 0)
        per_post = ratio(level_weights(support, coverage), support)
        return {"aucpc_ho": (per_post * aucpc).sum(1), "aospc_ho": (per_post * aospc).sum(1)}

    def curves(self) -> dict[str, Any]:
        support, coverage, _, _ = self.table().sum(0).reshape(-1, 4)[:DRAWN_LEVELS].T
        comprehensiveness, sufficiency = self.curve_sums[:, : len(support)].cpu().numpy() / support[:, None]
        levels = {
            "support": support,
            "coverage": coverage / support,
            "weight": level_weights(support, coverage),
            "comprehensiveness": comprehensiveness,
            "sufficiency": sufficiency,
        }
        return {"levels": {name: values.round(5).tolist() for name, values in levels.items()}}
