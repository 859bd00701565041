"""Any Captum attribution method that takes a function of the word embeddings."""

import inspect
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import nn

from idg_lightning.backends.base import Backend, GradientBackend
from idg_lightning.backends.encoding import Encoded
from idg_lightning.backends.hardware import gradient_mode
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.errors import UserError, first_line, require_choice
from idg_lightning.explainers.base import Attribution, seed_for, seeded
from idg_lightning.explainers.options import BuiltIn
from idg_lightning.scoring.baselines import baseline_vector, path_ends, resolve_baseline
from idg_lightning.scoring.case import Case
from idg_lightning.text.tree import Tree

NOISY_TOKENS_AT_ONCE = 1024


@dataclass(kw_only=True)
class Captum(BuiltIn):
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

        super().__post_init__()
        self.algorithm: Any = vars(attr).get(self.name, object)
        if not _takes_function(self.algorithm) and self.name != "DeepLift":
            cure = "Use the method smoothgrad." if self.name == "NoiseTunnel" else "Try FeatureAblation."
            raise UserError(f"{self.name} is not a class of captum.attr that takes a function. {cure}")
        if issubclass(self.algorithm, attr.FeaturePermutation):
            raise UserError(f"{self.name} shuffles a batch, and scores 0 for a single text. Try FeatureAblation.")
        self.accepted = _parameters(self.algorithm.attribute)[2:]  # after self and the inputs
        for option in self.options:
            require_choice(f"{self.name} option", option, self.accepted)

    def settings(self, backend: Backend) -> dict[str, Any]:
        model = backend.with_gradients(self.name)
        settings = {**super().settings(backend), "baseline": resolve_baseline(model, self.baseline)}
        if self.name == "DeepLift":
            self._try_on_probe(model)
        if "sliding_window_shapes" in self.accepted:
            settings["scores"] = "a window's effect"
        return settings

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        model = backend.with_gradients(self.name)
        return [self._attribute(model, case, tree) for case, tree in zip(cases, trees, strict=True)]

    def run(self, output: nn.Module, inputs: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
        return self.algorithm(output).attribute(inputs, **options)

    def _attribute(self, backend: GradientBackend, case: Case, tree: Tree) -> Attribution:
        text = case.encoded
        with gradient_mode(backend.device, True), seeded(seed_for(case, self.seed)), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Setting forward, backward hooks")  # DeepLift removes them again
            output = _Output(backend, case, self.output)
            start, end = path_ends(backend, text.ids, text.in_word, baseline_vector(backend, self.baseline))
            options = self._options(text, start)
            values = self.run(output, end[None].requires_grad_(), options)
        return Attribution.of_words(self._by_word(text, values[0].detach(), options), tree, model_calls=output.calls)

    def _try_on_probe(self, backend: GradientBackend) -> None:
        """DeepLift fails on a model that calls one activation module twice."""
        try:
            self._attribute(backend, Case(backend.probe, 0), Tree.over(backend.probe.n_seen))
        except RuntimeError as error:
            raise UserError(f"Captum's {self.name} fails on this model ({first_line(error)}). Use lrp.") from error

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


@dataclass(kw_only=True)
class InputXGradient(Captum):
    name: str = field(default="InputXGradient", init=False)


@dataclass(kw_only=True)
class DeepLift(Captum):
    """Captum rescales at the activations that are torch modules of its list, such as ReLU and tanh, but not GELU."""

    name: str = field(default="DeepLift", init=False)


@dataclass(kw_only=True)
class SmoothGrad(Captum):
    """The input times the mean gradient over noisy copies of it (Smilkov et al., 2017)."""

    name: str = field(default="Saliency", init=False)
    evaluations: int = 20
    noise: float = 0.5

    def run(self, output: nn.Module, inputs: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
        from captum.attr import NoiseTunnel

        mean_gradient = NoiseTunnel(self.algorithm(output)).attribute(
            inputs,
            nt_samples=self.evaluations,
            nt_samples_batch_size=max(1, NOISY_TOKENS_AT_ONCE // inputs.shape[1]),
            stdevs=self.noise * float(inputs.detach().std()),
            **{"abs": False, **options},
        )
        return mean_gradient * inputs


def _parameters(function: Any) -> list[str]:
    return list(inspect.signature(function).parameters)


def _takes_function(algorithm: Any) -> bool:
    return inspect.isclass(algorithm) and _parameters(algorithm)[:1] == ["forward_func"]


class _Output(nn.Module):
    """The explained output as a function of one text's embeddings."""

    def __init__(self, backend: GradientBackend, case: Case, kind: str) -> None:
        super().__init__()
        self.model = backend.module  # where DeepLift looks for activations
        self.backend = backend
        self.tokens = TokenBatch.of([case.encoded])
        self.target = torch.tensor(case.target, device=backend.device)
        self.kind = kind
        self.calls = 0

    def forward(self, embeddings: torch.Tensor) -> torch.Tensor:
        self.calls += len(embeddings)
        logits = self.backend.logits_at(self.tokens.take([0] * len(embeddings)), embeddings)
        return self.backend.head.output(logits, self.target, self.kind)
