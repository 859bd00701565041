"""The mean gradient along the straight path from the baseline to the input, to a tolerance."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from idg_lightning.backends.base import GradientBackend
from idg_lightning.backends.hardware import gradient_mode
from idg_lightning.scoring.baselines import baseline_vector
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.integral import Integral
from idg_lightning.scoring.quadrature import FIRST_NODES, Runs, Samples, gauss_legendre, round_size
from idg_lightning.scoring.rounding import IN_FP32, rounding_noise
from idg_lightning.scoring.slopes import Slopes


class Route(NamedTuple):
    """Methods that agree in these share their nodes."""

    baseline: str
    output: str
    n_steps: int | None


class Goal(NamedTuple):
    """When a method has enough nodes, and what it reads from them."""

    error: Callable[[Samples, np.ndarray], np.ndarray]
    """By path, from the samples and each word's squared distance from the baseline."""
    tolerance: float
    max_steps: int
    by_token: bool


def integrate(backend: GradientBackend, cases: Sequence[Case], route: Route, goal: Goal) -> list[Integral]:
    with gradient_mode(backend.device, False):
        new = [case for case in cases if route not in case.paths or not case.paths[route][0].serves(goal)]
        if new:
            paths = Paths(backend, new, route, goal.by_token)
            for index, case in enumerate(new):
                case.paths[route] = paths, index
        wanted: dict[Paths, list[int]] = defaultdict(list)
        for paths, index in (case.paths[route] for case in cases):
            wanted[paths].append(index)
        integrals = {paths: paths.refine(np.array(indices), goal) for paths, indices in wanted.items()}
    return [integrals[paths][index] for paths, index in (case.paths[route] for case in cases)]


class Paths:
    """Some texts' runs so far. All go on together, a round at a time, so that their nodes share batches.

    Which nodes come next depends on the text alone. Methods share the rounds and each stops at its own, so a method's
    result is the same whichever others run beside it.
    """

    def __init__(self, backend: GradientBackend, cases: Sequence[Case], route: Route, by_token: bool) -> None:
        self.n_paths = len(cases)
        self.noise = rounding_noise(backend, route.baseline)
        self.first_nodes: np.ndarray = FIRST_NODES
        self.fixed_weights: np.ndarray | None = None
        if route.n_steps:
            self.first_nodes, self.fixed_weights = gauss_legendre(route.n_steps)
        self.slopes = Slopes(backend, cases, baseline_vector(backend, route.baseline), route.output)
        if by_token:
            self.slopes.keep_gradients(self.fixed_weights)
        self.squared_lengths = self.slopes.squared_lengths()
        self.rounds: list[tuple[np.ndarray, Runs]] = []
        """Each with the paths that have had it."""

    def serves(self, goal: Goal) -> bool:
        return self.slopes.gradients is not None or not goal.by_token

    def refine(self, paths: np.ndarray, goal: Goal) -> dict[int, Integral]:
        integrals: dict[int, Integral] = {}
        weights = np.zeros((self.n_paths, 0))  # by run, of the paths that are done
        nodes = np.tile(self.first_nodes, (len(paths), 1))
        runs = self._round(0, paths, nodes, np.full(nodes.shape, self.noise == IN_FP32))
        for next_round in count(1):
            n_runs = runs.nodes.shape[1]
            weights = np.pad(weights, [(0, 0), (0, n_runs - weights.shape[1])])
            may_go_on = self.fixed_weights is None and n_runs < goal.max_steps
            going_on = np.zeros(len(paths), bool)
            nodes = np.zeros((len(paths), round_size(n_runs)))
            exact = np.zeros(nodes.shape, bool)
            for rows, counted_runs, samples in runs.samples(self.noise, self.fixed_weights):
                with np.errstate(invalid="ignore"):  # a path that is not finite stops, and its text fails
                    errors = goal.error(samples, self.squared_lengths[paths[rows]])
                    errors[~np.isfinite(runs.outputs[rows]).all(1)] = np.nan
                    going_on[rows] = (errors > goal.tolerance) & may_go_on
                    if going_on[rows].any():
                        nodes[rows], exact[rows] = samples.next_nodes(nodes.shape[1])
                for row in np.flatnonzero(~going_on[rows]):
                    path = int(paths[rows[row]])
                    integrals[path] = self._integral(path, samples.integrals[row], float(errors[row]), n_runs)
                    weights[path, counted_runs[row]] = samples.weights[row]
            if not going_on.any():
                break
            paths = paths[going_on]
            runs = runs.take(going_on).followed_by(self._round(next_round, paths, nodes[going_on], exact[going_on]))
        if goal.by_token:
            token_sums = self.slopes.token_sums(weights)
            for path, integral in integrals.items():
                integral.tokens = token_sums[path]
        return integrals

    def _round(self, index: int, paths: np.ndarray, nodes: np.ndarray, exact: np.ndarray) -> Runs:
        """These paths' runs in one round. Those that another method has made are not made again."""
        if index == len(self.rounds):
            self.rounds.append((np.zeros(self.n_paths, bool), Runs.blank(self.squared_lengths.shape, nodes.shape[1])))
        have_run, runs = self.rounds[index]
        new = ~have_run[paths]
        if new.any():
            n_earlier = sum(earlier.nodes.shape[1] for _, earlier in self.rounds[:index])
            runs.put(paths[new], self.slopes.run(paths[new], nodes[new], exact[new], n_earlier))
            have_run[paths] = True
        return runs.take(paths)

    def _integral(self, path: int, products: np.ndarray, error: float, n_runs: int) -> Integral:
        n_words = self.slopes.words.counts[path]
        return Integral(products[:n_words], self.squared_lengths[path, :n_words], error, n_runs)
