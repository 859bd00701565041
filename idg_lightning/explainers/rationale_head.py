"""The token head of a classifier trained on rationales. It has seen human rationales; no other method has."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file
from scipy.special import expit

from idg_lightning.backends.base import Backend
from idg_lightning.backends.loading import RATIONALE_HEAD
from idg_lightning.errors import UserError
from idg_lightning.explainers.base import Attribution, Method
from idg_lightning.scoring.case import Case
from idg_lightning.text.tree import Tree


@dataclass(kw_only=True)
class RationaleHead(Method):
    """A word's score is the probability that an annotator would mark it: the mean over its tokens."""

    def settings(self, backend: Backend) -> dict[str, Any]:
        if not _weights_file(backend).exists():
            raise UserError("The model's folder has no rationale head. Train one with model.rationale_weight=1.")
        return {**super().settings(backend), "supervised": True}

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        head = load_file(_weights_file(backend))
        texts = [case.encoded for case in cases]
        last_layers = backend.with_gradients("rationale_head").hidden_states(texts, depth=1)
        attributions = []
        for text, states, tree in zip(texts, last_layers, trees, strict=True):
            by_token = expit(states @ head["weight"][0] + head["bias"])
            by_word = text.sum_by_word(by_token) / text.tokens_per_word.clip(min=1)
            attributions.append(Attribution.of_words(by_word, tree, model_calls=1))
        return attributions


def _weights_file(backend: Backend) -> Path:
    return backend.with_gradients("rationale_head").folder / RATIONALE_HEAD
