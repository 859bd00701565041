"""The floor of every table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.explainers.base import Attribution, seed_for
from idg_lightning.explainers.options import BuiltIn
from idg_lightning.scoring.case import Case
from idg_lightning.text.tree import Tree


@dataclass(kw_only=True)
class Random(BuiltIn):
    seed: int = 0

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        attributions = []
        for case, tree in zip(cases, trees, strict=True):
            scores = np.random.default_rng(seed_for(case, self.seed)).uniform(-1, 1, tree.n_words)
            attributions.append(Attribution.of_words(scores * case.encoded.has_token, tree, model_calls=0))
        return attributions
