"""The token head of a classifier trained on rationales. It has seen human rationales; no other method has."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from scipy.special import expit

from idg_lightning.errors import UserError
from idg_lightning.explainers.base import Attribution, Method
from idg_lightning.models import RATIONALE_HEAD
from idg_lightning.scoring.scorer import Case, Scorer
from idg_lightning.text.tree import Tree


@dataclass(kw_only=True)
class RationaleHead(Method):
    """A word's score is the probability that an annotator would mark it."""

    def settings(self, scorer: Scorer) -> dict[str, Any]:
        if not self._path(scorer).exists():
            raise UserError("The model's folder has no rationale head. Train one with model.rationale_weight=1.")
        return {**super().settings(scorer), "supervised": True}

    def attribute(self, scorer: Scorer, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        head, texts = load_file(self._path(scorer)), [case.encoded for case in cases]
        attributions = []
        for text, states, tree in zip(texts, scorer.hidden_states(texts, depth=1), trees, strict=True):
            marks = text.sum_by_word(expit(states @ head["weight"][0] + head["bias"]))
            tokens = text.sum_by_word(np.ones(len(states))).clip(min=1)
            attributions.append(Attribution.of_words(marks / tokens, tree, model_calls=1))
        return attributions

    def _path(self, scorer: Scorer) -> Path:
        return Path(scorer.exact.model.name_or_path) / RATIONALE_HEAD
