"""Integrated Directional Gradients (Sikdar et al., 2021) and Integrated Gradients, from one integral; and AttnLRP."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.backends.encoding import Encoded
from idg_lightning.errors import UserError
from idg_lightning.explainers.base import Attribution, sum_by_node, sum_up_tree
from idg_lightning.explainers.options import BuiltIn
from idg_lightning.scoring.baselines import resolve_baseline
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.integral import Integral, TokenSums
from idg_lightning.scoring.path import Goal, Route, integrate
from idg_lightning.scoring.quadrature import Samples
from idg_lightning.scoring.relevance import relevance
from idg_lightning.scoring.rounding import IN_FP32, rounding_noise
from idg_lightning.text.tree import Tree

VALUE_ERROR_SHARE = 0.4
"""Under `dimension`, a value's error as a share of its word's integral's: a sum over dimensions settles sooner."""


@dataclass(kw_only=True)
class PathMethod(BuiltIn):
    """Nodes are added until the word scores' estimated relative L1 error is within `tolerance`,
    unless `n_steps` fixes their number."""

    baseline: str = "auto"
    output: str = "log_odds"
    tolerance: float = 0.02
    n_steps: int | None = None
    max_steps: int = 512

    def settings(self, backend: Backend) -> dict[str, Any]:
        model = backend.with_gradients(type(self).__name__)
        baseline = resolve_baseline(model, self.baseline)
        settings = {**super().settings(backend), "baseline": baseline}
        if backend.precision != "32" and rounding_noise(model, baseline) == IN_FP32:
            settings["precision"] = "32"
        return settings

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        model = backend.with_gradients(type(self).__name__)
        route = Route(resolve_baseline(model, self.baseline), self.output, self.n_steps)
        integrals = integrate(model, cases, route, Goal(self.error, self.tolerance, self.max_steps, self.keeps_more))
        attributions = []
        for case, tree, integral in zip(cases, trees, integrals, strict=True):
            attribution = self.read(case.encoded, tree, integral)
            attribution.converged = integral.error <= self.tolerance
            attribution.error = integral.error
            attribution.model_calls = integral.nodes
            attributions.append(attribution)
        return attributions

    @abstractmethod
    def read(self, text: Encoded, tree: Tree, integral: Integral) -> Attribution: ...

    @abstractmethod
    def error(self, samples: Samples, squared_lengths: np.ndarray) -> np.ndarray: ...


@dataclass(kw_only=True)
class IG(PathMethod):
    """The words' scores add up to the output less the output at the baseline."""

    def read(self, text: Encoded, tree: Tree, integral: Integral) -> Attribution:
        return Attribution.of_words(integral.products, tree)

    def error(self, samples: Samples, squared_lengths: np.ndarray) -> np.ndarray:
        return samples.relative_error()


@dataclass(kw_only=True)
class IDG(PathMethod):
    """A node's value is the sum of the dividends inside it, and its score is that with the sign of its IDG.

    Phrases and words earn dividends; with `granularity="dimension"`, so do tokens and their dimensions.
    """

    hierarchical = True
    granularity: str = "word"

    @property
    def keeps_more(self) -> bool:
        return self.granularity == "dimension"

    def read(self, text: Encoded, tree: Tree, integral: Integral) -> Attribution:
        return score_tree(text, tree, integral)

    def error(self, samples: Samples, squared_lengths: np.ndarray) -> np.ndarray:
        if self.granularity == "word":
            return samples.relative_error(scale=directional(np.ones_like(squared_lengths), squared_lengths))
        return VALUE_ERROR_SHARE * samples.relative_error() + samples.sign_error()


@dataclass(kw_only=True)
class LRP(BuiltIn):
    """AttnLRP (Achtibat et al., 2024). A word scores its relevance, and the tree is IDG's over words."""

    hierarchical = True
    output: str = "log_odds"

    def settings(self, backend: Backend) -> dict[str, Any]:
        if refusal := backend.with_gradients("lrp").why_no_relevance():
            raise UserError(refusal)
        return super().settings(backend)

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        attributions = []
        integrals = relevance(backend.with_gradients("lrp"), cases, self.output)
        for case, tree, integral in zip(cases, trees, integrals, strict=True):
            attribution = score_tree(case.encoded, tree, integral)
            attribution.words = integral.products
            attribution.model_calls = integral.nodes
            attributions.append(attribution)
        return attributions


def score_tree(text: Encoded, tree: Tree, integral: Integral) -> Attribution:
    """Each node's value, with the sign of its IDG. Tokens and dimensions earn dividends if the integral has them."""
    pushes = sum_by_node(integral.products, tree)
    squared_lengths = sum_by_node(integral.squared_lengths, tree)
    idg = directional(pushes, squared_lengths)
    dividends = np.abs(idg)
    if integral.tokens is not None:
        dividends[tree.leaves] += dividends_inside_words(text, integral.tokens)
    values = sum_up_tree(dividends, tree)
    total = values[0]
    values /= total or 1
    return Attribution(values * np.sign(idg), values=values, pushes=pushes, total=total)


def directional(products: np.ndarray, squared_lengths: np.ndarray) -> np.ndarray:
    """IDG = G · z / |z|, and 0 where z is 0."""
    return products / np.sqrt(np.where(squared_lengths > 0, squared_lengths, np.inf))


def dividends_inside_words(text: Encoded, tokens: TokenSums) -> np.ndarray:
    """For each word, |IDG| summed over its tokens and over their dimensions, where it is |G|."""
    of_tokens = text.sum_by_word(np.abs(directional(tokens.products, tokens.squared_lengths)))
    of_dimensions = text.sum_by_word(tokens.gradient_sizes)
    has_parts = text.tokens_per_word > 1  # a word of one token is that token, and earns one dividend
    return of_tokens * has_parts + of_dimensions
