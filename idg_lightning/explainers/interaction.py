"""Exact phrase effects, and what each phrase adds beyond its parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.choices import OUTPUTS, REMOVALS
from idg_lightning.errors import UserError, require_choice
from idg_lightning.explainers.base import Attribution, Method
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.masks import masked_outputs
from idg_lightning.text.tree import Tree


@dataclass(kw_only=True)
class Interaction(Method):
    """A node scores its effect on the output when kept alone, and its interaction is that less its children's.

    The word scores mix in, by the share `context`, the effect of dropping the word from the whole text. The tree
    does not: words that count only together interact with opposite signs in the two views, and would cancel.
    """

    hierarchical = True
    context: float = 0.75
    removal: str = "delete"
    output: str = "log_odds"

    def __post_init__(self) -> None:
        if not isinstance(self.context, int | float) or not 0 <= self.context <= 1:
            raise UserError(f"context={self.context} is not valid. Give a share from 0 to 1.")
        require_choice("removal", self.removal, REMOVALS)
        require_choice("output", self.output, OUTPUTS)

    def settings(self, backend: Backend) -> dict[str, Any]:
        backend.require_removal(self.removal)
        return super().settings(backend)

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        masks = [_masks(tree) & case.encoded.has_token for case, tree in zip(cases, trees, strict=True)]
        outputs = masked_outputs(backend, cases, masks, self.removal, self.output)
        attributions = []
        for tree, own_masks, own_outputs in zip(trees, masks, outputs, strict=True):
            with_nothing, with_node_alone, without_word = np.split(own_outputs, [1, 1 + len(tree.spans)])
            with_everything = with_node_alone[0]
            alone = with_node_alone - with_nothing
            in_context = with_everything - without_word
            words = (1 - self.context) * alone[tree.leaves] + self.context * in_context
            calls = len(np.unique(own_masks, axis=0))
            attributions.append(Attribution(alone, tree.beyond_children(alone), words=words, model_calls=calls))
        return attributions


def _masks(tree: Tree) -> np.ndarray:
    """No word, each node alone, and the text without each word."""
    words = np.arange(tree.n_words)
    starts, ends = np.array(tree.spans).T
    inside = (starts[:, None] <= words) & (words < ends[:, None])  # (nodes, words)
    return np.vstack([~inside[0], inside, ~inside[tree.leaves]])
