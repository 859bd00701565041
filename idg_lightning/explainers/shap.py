"""SHAP's Partition explainer, over words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.backends.encoding import Encoded
from idg_lightning.explainers.base import Attribution
from idg_lightning.explainers.games import masks_of
from idg_lightning.explainers.options import MaskMethod
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.masks import in_lockstep, row_bytes
from idg_lightning.scoring.owen import owen_values
from idg_lightning.scoring.searches import Search
from idg_lightning.text.tree import Tree


@dataclass(kw_only=True)
class Shap(MaskMethod):
    """The players are the words that have a token, grouped by the shap library's own clustering of text."""

    evaluations: int = 500
    output: str = "probability"

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        searches = [self._search(case.encoded, tree) for case, tree in zip(cases, trees, strict=True)]
        return in_lockstep(backend, cases, searches, self.removal_for(backend), self.output)

    def _search(self, text: Encoded, tree: Tree) -> Search[Attribution]:
        players = np.flatnonzero(text.has_token)
        scores = np.zeros(tree.n_words)
        asked: set[bytes] = set()
        if len(players):
            search = owen_values(_clustering([text.text.words[word] for word in players]), self.evaluations)
            coalitions = next(search)
            try:
                while True:
                    asked.update(row_bytes(coalitions))
                    coalitions = search.send((yield masks_of(coalitions, players, tree.n_words)))
            except StopIteration as stop:
                scores[players] = stop.value
        return Attribution.of_words(scores, tree, model_calls=len(asked))


def _clustering(words: list[str]) -> np.ndarray:
    from shap.maskers import Text

    if len(words) == 1:
        return np.zeros((0, 2))
    without_spaces = ["_".join(word.split()) or "_" for word in words]
    return Text(" ").clustering(" ".join(without_spaces))
