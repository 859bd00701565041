"""Captum's methods that remove words. Their input is a 1 for each word, so they need nothing from inside the model."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from idg_lightning.explainers.base import seed_for, seeded
from idg_lightning.explainers.games import Game, GameMethod
from idg_lightning.scoring.case import Case


@dataclass(kw_only=True)
class Occlusion(GameMethod):
    """The fall in the output when one word is removed."""

    def solve(self, game: Game, words: list[str], case: Case) -> np.ndarray:
        from captum import attr

        return _by_captum(
            attr.Occlusion, game, len(words), sliding_window_shapes=(1,), perturbations_per_eval=len(words)
        )


@dataclass(kw_only=True)
class Surrogate(GameMethod):
    """The weights of a linear model, fitted to the output under random masks."""

    evaluations: int = 200
    seed: int = 0

    @abstractmethod
    def algorithm(self, output: Callable[..., Any]) -> Any:
        """Captum's, on this function."""

    def solve(self, game: Game, words: list[str], case: Case) -> np.ndarray:
        def finite_game(coalitions: np.ndarray) -> np.ndarray:
            outputs = game(coalitions)
            if not np.isfinite(outputs).all():
                raise FloatingPointError
            return outputs

        options = {"n_samples": self.evaluations, "perturbations_per_eval": self.evaluations}
        try:
            with seeded(seed_for(case, self.seed)):
                return _by_captum(self.algorithm, finite_game, len(words), **options)
        except FloatingPointError:  # the text fails, where the fit would stop the run
            return np.full(len(words), np.nan)


@dataclass(kw_only=True)
class Lime(Surrogate):
    """Ribeiro et al., 2016, with their ridge regression. Captum's own lasso would zero every small effect."""

    def algorithm(self, output: Callable[..., Any]) -> Any:
        from captum import attr
        from captum._utils.models.linear_model import SkLearnRidge  # where Captum's manual takes it from

        return attr.Lime(output, interpretable_model=SkLearnRidge(alpha=1))


@dataclass(kw_only=True)
class KernelShap(Surrogate):
    """Lundberg and Lee, 2017."""

    def algorithm(self, output: Callable[..., Any]) -> Any:
        from captum import attr

        return attr.KernelShap(output)


def _by_captum(algorithm: Callable[..., Any], game: Game, n_words: int, **options: Any) -> np.ndarray:
    def output(present: torch.Tensor) -> torch.Tensor:
        return torch.as_tensor(game(present.numpy() > 0), dtype=torch.float32)

    return algorithm(output).attribute(torch.ones(1, n_words), **options)[0].double().numpy()
