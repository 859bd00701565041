"""The shap library's Partition explainer, over words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.choices import OUTPUTS, REMOVALS
from idg_lightning.errors import require_choice, require_count
from idg_lightning.explainers.base import Attribution, Method
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.masks import masked_outputs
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

    def settings(self, backend: Backend) -> dict[str, Any]:
        return {**super().settings(backend), "removal": self._removal(backend)}

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        return [self._attribute(backend, case, tree) for case, tree in zip(cases, trees, strict=True)]

    def _attribute(self, backend: Backend, case: Case, tree: Tree) -> Attribution:
        from shap import PartitionExplainer

        players = np.flatnonzero(case.encoded.has_token)
        asked: set[bytes] = set()

        def game(coalitions: np.ndarray) -> np.ndarray:
            masks = np.ones((len(coalitions), tree.n_words), bool)
            masks[:, players] = coalitions
            asked.update(mask.tobytes() for mask in masks)
            return masked_outputs(backend, [case], [masks], self._removal(backend), self.output)[0]

        scores = np.zeros(tree.n_words)
        if len(players) > 1:
            explainer = PartitionExplainer(game, _Coalitions([case.encoded.text.words[word] for word in players]))
            everyone = np.ones((1, len(players)))
            scores[players] = explainer(everyone, max_evals=self.evaluations, batch_size=BATCH, silent=True).values[0]
        elif len(players) == 1:
            scores[players] = np.diff(game(np.array([[False], [True]])))
        return Attribution.of_words(scores, tree, model_calls=len(asked))

    def _removal(self, backend: Backend) -> str:
        if self.removal == "auto":
            return "mask" if "mask" in backend.removals else "delete"
        backend.require_removal(self.removal)
        return self.removal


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
