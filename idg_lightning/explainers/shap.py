"""The shap library's Partition explainer, over words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from idg_lightning.choices import OUTPUTS, REMOVALS
from idg_lightning.errors import require_choice, require_count
from idg_lightning.explainers.base import Attribution, Method
from idg_lightning.scoring.masks import filler_id, masked_outputs
from idg_lightning.scoring.scorer import Case, Scorer
from idg_lightning.text.tree import Tree

BATCH = 64
"""Masks asked for at once. At the library's 10, most of a call's time is overhead."""


@dataclass(kw_only=True)
class Shap(Method):
    """`removal=auto` is the mask token, or deletion for a model that has none."""

    evaluations: int = 500
    removal: str = "auto"
    output: str = "probability"

    def __post_init__(self) -> None:
        require_count("evaluations", self.evaluations)
        require_choice("removal", self.removal, ("auto", *REMOVALS))
        require_choice("output", self.output, OUTPUTS)

    def settings(self, scorer: Scorer) -> dict[str, Any]:
        return {**super().settings(scorer), "removal": self._removal(scorer)}

    def attribute(self, scorer: Scorer, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        return [self._attribute(scorer, case, tree) for case, tree in zip(cases, trees, strict=True)]

    def _attribute(self, scorer: Scorer, case: Case, tree: Tree) -> Attribution:
        from shap import PartitionExplainer

        players = np.flatnonzero(case.encoded.has_token)
        asked: set[bytes] = set()

        def game(coalitions: np.ndarray) -> np.ndarray:
            masks = np.ones((len(coalitions), tree.n_words), bool)
            masks[:, players] = coalitions
            asked.update(mask.tobytes() for mask in masks)
            return masked_outputs(scorer, [case], [masks], self._removal(scorer), self.output)[0]

        scores = np.zeros(tree.n_words)
        if len(players) > 1:
            explainer = PartitionExplainer(game, _Coalitions([case.encoded.text.words[word] for word in players]))
            everyone = np.ones((1, len(players)))
            scores[players] = explainer(everyone, max_evals=self.evaluations, batch_size=BATCH, silent=True).values[0]
        elif len(players):
            scores[players] = np.diff(game(np.array([[False], [True]])))
        return Attribution.of_words(scores, tree, model_calls=len(asked))

    def _removal(self, scorer: Scorer) -> str:
        if self.removal == "auto":
            return "mask" if "mask" in scorer.special_ids else "delete"
        filler_id(scorer, self.removal)
        return self.removal


class _Coalitions:
    """A masker that hands the coalition itself to the game, with shap's own clustering of text."""

    immutable_outputs = True

    def __init__(self, words: list[str]) -> None:
        from shap.maskers._text import partition_tree

        self.shape = 1, len(words)
        self.clustering = partition_tree(words, [])
        self.clustering[:, 2] = self.clustering[:, 3] / len(words)  # a negative distance would end the descent

    def __call__(self, coalition: np.ndarray, _: object) -> tuple[np.ndarray]:
        return (coalition[None].copy(),)
