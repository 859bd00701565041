"""Methods that a library computes, a text at a time, from a function of which words are kept."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.explainers.base import Attribution
from idg_lightning.explainers.options import MaskMethod
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.masks import masked_outputs, row_bytes
from idg_lightning.text.tree import Tree

Game = Callable[[np.ndarray], np.ndarray]
"""The output under each coalition (coalitions, players)."""


@dataclass(kw_only=True)
class GameMethod(MaskMethod):
    """The players are the words that have a token."""

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        return [self._attribute(backend, case, tree) for case, tree in zip(cases, trees, strict=True)]

    @abstractmethod
    def solve(self, game: Game, words: list[str], case: Case) -> np.ndarray:
        """A score for each of two or more players."""

    def _attribute(self, backend: Backend, case: Case, tree: Tree) -> Attribution:
        players = np.flatnonzero(case.encoded.has_token)
        asked: set[bytes] = set()

        def game(coalitions: np.ndarray) -> np.ndarray:
            masks = masks_of(coalitions, players, tree.n_words)
            asked.update(row_bytes(masks))
            return masked_outputs(backend, [case], [masks], self.removal_for(backend), self.output)[0]

        scores = np.zeros(tree.n_words)
        if len(players) > 1:
            scores[players] = self.solve(game, [case.encoded.text.words[word] for word in players], case)
        elif len(players) == 1:
            scores[players] = np.diff(game(np.array([[False], [True]])))
        return Attribution.of_words(scores, tree, model_calls=len(asked))


def masks_of(coalitions: np.ndarray, players: np.ndarray, n_words: int) -> np.ndarray:
    """The words that are no players are always kept."""
    masks = np.ones((len(coalitions), n_words), bool)
    masks[:, players] = coalitions
    return masks
