"""Any Captum attribution method that takes a function of the word embeddings."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from idg_lightning.backends.base import Backend, GradientBackend
from idg_lightning.backends.encoding import Encoded
from idg_lightning.backends.hardware import gradient_mode
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.choices import BASELINES, OUTPUTS
from idg_lightning.errors import UserError, require_choice
from idg_lightning.explainers.base import Attribution, Method, seed_for
from idg_lightning.scoring.baselines import baseline_vector, path_ends, resolve_baseline
from idg_lightning.scoring.case import Case
from idg_lightning.text.tree import Tree


@dataclass(kw_only=True)
class Captum(Method):
    """`name` is a class in `captum.attr`, and `options` go to its `attribute`.

    It gets the baseline if it takes one, words as features if it takes a feature mask, and one token at a time if it
    takes a sliding window.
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
        self.algorithm: Any = getattr(attr, self.name, None)
        if not self.algorithm or next(iter(inspect.signature(self.algorithm).parameters)) != "forward_func":
            raise UserError(f"{self.name} is not a class of captum.attr that takes a function. Try FeatureAblation.")
        if issubclass(self.algorithm, attr.FeaturePermutation):
            raise UserError(f"{self.name} shuffles a batch, and scores 0 for a single text. Try FeatureAblation.")
        _, _, *self.accepted = inspect.signature(self.algorithm.attribute).parameters  # after self and the inputs
        for option in self.options:
            require_choice(f"{self.name} option", option, self.accepted)

    def settings(self, backend: Backend) -> dict[str, Any]:
        baseline = resolve_baseline(backend.with_gradients(self.name), self.baseline)
        settings = {**super().settings(backend), "baseline": baseline}
        if "sliding_window_shapes" in self.accepted:
            settings["scores"] = "a window's effect"
        return settings

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        model = backend.with_gradients(self.name)
        return [self._attribute(model, case, tree) for case, tree in zip(cases, trees, strict=True)]

    def _attribute(self, backend: GradientBackend, case: Case, tree: Tree) -> Attribution:
        text = case.encoded
        tokens = TokenBatch.of([text])
        calls = 0

        def output(embeddings: torch.Tensor) -> torch.Tensor:
            nonlocal calls
            calls += len(embeddings)
            logits = backend.logits_at(tokens.take([0] * len(embeddings)), embeddings)
            return backend.head.output(logits, torch.tensor(case.target, device=backend.device), self.output)

        with gradient_mode(backend.device, True), _seeded(seed_for(case, self.seed)):
            start, end = path_ends(backend, text, baseline_vector(backend, self.baseline))
            options = self._options(text, start)
            values = self.algorithm(output).attribute(end[None].requires_grad_(), **options)
        return Attribution.of_words(self._by_word(text, values[0].detach(), options), tree, model_calls=calls)

    def _options(self, text: Encoded, start: torch.Tensor) -> dict[str, Any]:
        feature_of_token = np.unique(text.word_of_token, return_inverse=True)[1]
        offered = {
            "baselines": start[None],
            "feature_mask": torch.as_tensor(feature_of_token, device=start.device)[None, :, None],
            "sliding_window_shapes": (1, start.shape[1]),
        }
        options = {name: value for name, value in offered.items() if name in self.accepted}
        for name, value in self.options.items():
            options[name] = tuple(value) if isinstance(value, list) else value  # YAML has no tuples
        return options

    def _by_word(self, text: Encoded, values: torch.Tensor, options: dict[str, Any]) -> np.ndarray:
        """Captum repeats a feature's or a window's effect in each of its entries (tokens, dimensions)."""
        sums = text.sum_by_word(values.sum(1).cpu().numpy())
        if "feature_mask" in options:
            return sums / (text.tokens_per_word * values.shape[1]).clip(min=1)
        if "sliding_window_shapes" in options:
            return sums / np.prod(options["sliding_window_shapes"])
        return sums


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Captum draws from the global generators, which are the caller's."""
    numpy_state = np.random.get_state()
    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            np.random.seed(seed)
            yield
    finally:
        np.random.set_state(numpy_state)
