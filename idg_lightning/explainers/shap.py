"""The shap library's Partition explainer, over words."""

from dataclasses import dataclass

import numpy as np

from idg_lightning.explainers.games import Game, GameMethod
from idg_lightning.scoring.case import Case

BATCH = 64
"""Masks asked for at once. At the library's 10, most of a call's time is overhead."""


@dataclass(kw_only=True)
class Shap(GameMethod):
    evaluations: int = 500
    output: str = "probability"

    def solve(self, game: Game, words: list[str], case: Case) -> np.ndarray:
        from shap import PartitionExplainer

        explainer = PartitionExplainer(game, _Coalitions(words))
        everyone = np.ones((1, len(words)))
        return explainer(everyone, max_evals=self.evaluations, batch_size=BATCH, silent=True).values[0]


class _Coalitions:
    """A masker that hands the coalition itself to the game, with shap's own clustering of text."""

    immutable_outputs = True

    def __init__(self, words: list[str]) -> None:
        from shap.maskers import Text

        without_spaces = ["_".join(word.split()) or "_" for word in words]
        self.clustering = Text(" ").clustering(" ".join(without_spaces))
        self.shape = 1, len(words)

    def __call__(self, coalition: np.ndarray, _: object) -> tuple[np.ndarray]:
        return (coalition[None].copy(),)
