"""Exact phrase effects, and what each phrase adds beyond its parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from idg_lightning.errors import UserError, require_choice
from idg_lightning.explainers.base import Attribution, Method
from idg_lightning.scoring.head import OUTPUTS
from idg_lightning.scoring.masks import REMOVALS, filler_id, masked_outputs
from idg_lightning.scoring.scorer import Case, Scorer
from idg_lightning.text.tree import Tree


@dataclass(kw_only=True)
class Interaction(Method):
    """A phrase scores a mix of two effects on the output: of keeping it alone, and of dropping it from the text.

    `context` is the share of the second. The interactions and the words' scores add up to the root's score.
    """

    hierarchical = True
    context: float = 0.5
    removal: str = "delete"
    output: str = "log_odds"

    def __post_init__(self) -> None:
        if not isinstance(self.context, int | float) or not 0 <= self.context <= 1:
            raise UserError(f"context={self.context} is not valid. Give a share from 0 to 1.")
        require_choice("removal", self.removal, REMOVALS)
        require_choice("output", self.output, OUTPUTS)

    def settings(self, scorer: Scorer) -> dict[str, Any]:
        filler_id(scorer, self.removal)
        return super().settings(scorer)

    def attribute(self, scorer: Scorer, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        masks = [self._masks(case, tree) for case, tree in zip(cases, trees, strict=True)]
        outputs = masked_outputs(scorer, cases, masks, self.removal, self.output)
        attributions = []
        for tree, own_masks, own_outputs in zip(trees, masks, outputs, strict=True):
            (nothing, everything), (alone, without) = own_outputs[:2], own_outputs[2:].reshape(2, -1)
            scores = (1 - self.context) * (alone - nothing) + self.context * (everything - without)
            interactions = scores - np.bincount(tree.parents[1:], scores[1:], len(scores))
            interactions[tree.leaves] = 0
            attributions.append(Attribution(scores, interactions, model_calls=len(np.unique(own_masks, axis=0))))
        return attributions

    def _masks(self, case: Case, tree: Tree) -> np.ndarray:
        """No word, every word, each phrase alone, and the text without each. A side of weight 0 is not run."""
        words, (starts, ends) = np.arange(tree.n_words), np.array(tree.spans).T
        inside = (starts[:, None] <= words) & (words < ends[:, None])
        masks = [~inside[0], inside[0], inside & (self.context < 1), ~inside & (self.context > 0)]
        return np.vstack(masks) & case.encoded.has_token
