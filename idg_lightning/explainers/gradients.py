"""Integrated Directional Gradients (Sikdar et al., 2021) and Integrated Gradients, from one integral."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from idg_lightning.choices import BASELINES, GRANULARITIES, OUTPUTS
from idg_lightning.errors import UserError, require_choice, require_count
from idg_lightning.explainers.base import Attribution, Method
from idg_lightning.scoring.baselines import resolve_baseline
from idg_lightning.scoring.encoding import Encoded
from idg_lightning.scoring.path import Integral, integrate
from idg_lightning.scoring.quadrature import Samples
from idg_lightning.scoring.scorer import Case, Scorer
from idg_lightning.text.tree import Tree


@dataclass(kw_only=True)
class PathMethod(Method):
    """Nodes are added until the word scores' estimated relative L1 error is within `tolerance`,
    unless `n_steps` fixes their number."""

    baseline: str = "auto"
    output: str = "log_odds"
    tolerance: float = 0.02
    n_steps: int | None = None
    max_steps: int = 512

    def __post_init__(self) -> None:
        require_choice("baseline", self.baseline, BASELINES)
        require_choice("output", self.output, OUTPUTS)
        require_count("max_steps", self.max_steps)
        if self.n_steps is not None:
            require_count("n_steps", self.n_steps)
        if not isinstance(self.tolerance, int | float) or not 0 < self.tolerance < 1:
            raise UserError(f"tolerance={self.tolerance} is not valid. Give a share between 0 and 1, such as 0.01.")

    def settings(self, scorer: Scorer) -> dict[str, Any]:
        return {**super().settings(scorer), "baseline": resolve_baseline(scorer, self.baseline)}

    def attribute(self, scorer: Scorer, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        integrals = integrate(
            scorer,
            cases,
            self.error,
            baseline=resolve_baseline(scorer, self.baseline),
            output=self.output,
            tolerance=self.tolerance,
            n_steps=self.n_steps,
            max_steps=self.max_steps,
        )
        return [
            replace(
                self.read(case.encoded, tree, integral),
                converged=integral.error <= self.tolerance,
                error=integral.error,
                model_calls=integral.nodes,
            )
            for case, tree, integral in zip(cases, trees, integrals, strict=True)
        ]

    @abstractmethod
    def read(self, text: Encoded, tree: Tree, integral: Integral) -> Attribution: ...

    @abstractmethod
    def error(self, samples: Samples, squared_lengths: np.ndarray) -> float: ...


@dataclass(kw_only=True)
class IG(PathMethod):
    """The words' scores add up to the output less the output at the baseline."""

    def read(self, text: Encoded, tree: Tree, integral: Integral) -> Attribution:
        return Attribution.of_words(text.sum_by_word(integral.products), tree)

    def error(self, samples: Samples, squared_lengths: np.ndarray) -> float:
        return samples.relative_error()


@dataclass(kw_only=True)
class IDG(PathMethod):
    """A node's value is the sum of the dividends inside it, and its score is that with the sign of its IDG.

    Phrases and words earn dividends; with `granularity="dimension"`, so do tokens and their dimensions.
    """

    hierarchical = True
    granularity: str = "dimension"

    def __post_init__(self) -> None:
        require_choice("granularity", self.granularity, GRANULARITIES)
        super().__post_init__()

    def read(self, text: Encoded, tree: Tree, integral: Integral) -> Attribution:
        products, lengths = (
            Attribution.of_words(text.sum_by_word(per_token), tree).scores
            for per_token in (integral.products, integral.squared_lengths)
        )
        directional = _per_length(products, lengths)
        values = np.abs(directional)
        if self.granularity == "dimension":
            # A word of one token is that token, and earns one dividend.
            split = text.sum_by_word(np.ones(len(text.ids))) > 1
            tokens = text.sum_by_word(np.abs(_per_length(integral.products, integral.squared_lengths)))
            values[tree.leaves] += tokens * split + text.sum_by_word(integral.gradient_sizes)
        for node in range(len(values) - 1, 0, -1):
            values[tree.parents[node]] += values[node]
        values /= values[0] or 1
        return Attribution(values * np.sign(directional), values=values)

    def error(self, samples: Samples, squared_lengths: np.ndarray) -> float:
        if self.granularity == "word":
            return samples.relative_error(_per_length(np.ones_like(squared_lengths), squared_lengths))
        # A value sums hundreds of dimensions, and settles sooner than the word's integral. Its sign does not,
        # and a wrong sign is rare but large: its expected cost alone would understate the tail.
        return 0.4 * samples.relative_error() + 2.5 * samples.sign_error()


def _per_length(products: np.ndarray, squared_lengths: np.ndarray) -> np.ndarray:
    return products / np.sqrt(np.where(squared_lengths > 0, squared_lengths, np.inf))
