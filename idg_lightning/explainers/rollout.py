"""Attention rollout (Abnar and Zuidema, 2020)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from idg_lightning.backends.base import Backend
from idg_lightning.explainers.base import Attribution, Method
from idg_lightning.scoring.case import Case
from idg_lightning.text.tree import Tree

NAME = "attention_rollout"


@dataclass(kw_only=True)
class AttentionRollout(Method):
    """How much of what the head reads comes from each word. It is never negative, and the same for every class."""

    def settings(self, backend: Backend) -> dict[str, Any]:
        model = backend.with_gradients(NAME)
        model.attention(model.probe)  # so that a model without such maps is refused now
        return super().settings(backend)

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        attributions = []
        for case, tree in zip(cases, trees, strict=True):
            maps, flow = backend.with_gradients(NAME).attention(case.encoded)
            for layer in reversed(maps):
                flow = (flow @ layer + flow) / 2  # half goes through attention, and half along the residual
            attributions.append(Attribution.of_words(case.encoded.sum_by_word(flow), tree, model_calls=1))
        return attributions
