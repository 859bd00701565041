"""Any Captum attribution method that takes a function of the word embeddings."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from idg_lightning.choices import BASELINES, OUTPUTS
from idg_lightning.errors import UserError, require_choice
from idg_lightning.explainers.base import Attribution, Method, seed_for
from idg_lightning.scoring.baselines import baseline_vector, path_ends, resolve_baseline
from idg_lightning.scoring.network import own_modes
from idg_lightning.scoring.scorer import Case, Scorer, row_of
from idg_lightning.text.tree import Tree


@dataclass(kw_only=True)
class Captum(Method):
    """`name` is a class in `captum.attr`, and `options` go to its `attribute`.

    It gets the baseline if it takes one, and words as features if it takes a feature mask.
    """

    name: str
    options: dict[str, Any] = field(default_factory=dict)
    baseline: str = "auto"
    output: str = "log_odds"
    seed: int = 0

    def __post_init__(self) -> None:
        from captum import attr

        require_choice("baseline", self.baseline, BASELINES)
        require_choice("output", self.output, OUTPUTS)
        self.algorithm = getattr(attr, self.name, None)
        if not self.algorithm or next(iter(inspect.signature(self.algorithm).parameters)) != "forward_func":
            raise UserError(f"{self.name} is not a class of captum.attr that takes a function. Try FeatureAblation.")
        self.accepted = inspect.signature(self.algorithm.attribute).parameters
        for option in self.options:
            require_choice(f"{self.name} option", option, list(self.accepted)[2:])

    def settings(self, scorer: Scorer) -> dict[str, Any]:
        return {**super().settings(scorer), "baseline": resolve_baseline(scorer, self.baseline)}

    def attribute(self, scorer: Scorer, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        baseline = baseline_vector(scorer, self.baseline)
        return [self._attribute(scorer, case, tree, baseline) for case, tree in zip(cases, trees, strict=True)]

    def _attribute(self, scorer: Scorer, case: Case, tree: Tree, baseline: torch.Tensor) -> Attribution:
        text, calls = case.encoded, 0

        def output(embeddings: torch.Tensor) -> torch.Tensor:
            nonlocal calls
            calls += len(embeddings)
            logits = scorer.head.logits(scorer.fast([row_of(text)] * len(embeddings), embeddings).logits)
            return scorer.head.output(logits, torch.tensor(case.target, device=scorer.device), self.output)

        numpy_state = np.random.get_state()
        with own_modes(scorer.device, gradients=True), torch.random.fork_rng():
            torch.manual_seed(seed_for(case, self.seed))
            np.random.seed(seed_for(case, self.seed))
            start, end = path_ends(scorer, text, baseline)
            features = torch.as_tensor(np.unique(text.word_of_token, return_inverse=True)[1], device=scorer.device)
            offered = {"baselines": start[None], "feature_mask": features[None, :, None]}
            options = {name: value for name, value in offered.items() if name in self.accepted} | self.options
            values = self.algorithm(output).attribute(end[None].requires_grad_(), **options)  # type: ignore[misc]
        np.random.set_state(numpy_state)
        scores = text.sum_by_word(values[0].detach().sum(-1).cpu().numpy())
        if "feature_mask" in self.accepted:  # Captum repeats a feature's value over all its entries
            scores /= text.sum_by_word(np.full(len(end), end.shape[1])).clip(min=1)
        return Attribution.of_words(scores, tree, model_calls=calls)
