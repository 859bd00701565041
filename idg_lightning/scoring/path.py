"""The mean gradient along the straight path from the baseline to the input."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from idg_lightning.scoring.baselines import baseline_vector, path_ends
from idg_lightning.scoring.network import Network, own_modes
from idg_lightning.scoring.quadrature import FIRST_NODES, Samples, gauss_legendre, spline_weights
from idg_lightning.scoring.scorer import Case, Scorer, row_of


@dataclass
class Integral:
    """By token, with G the mean gradient and z the step from the baseline to the input."""

    products: np.ndarray
    """G · z, which is Integrated Gradients."""
    squared_lengths: np.ndarray
    gradient_sizes: np.ndarray
    """The sum of |G| over the dimensions in which z is not 0."""
    error: float
    nodes: int


ErrorMeasure = Callable[[Samples, np.ndarray], float]
"""A method's error, from the samples and each word's squared distance from the baseline."""


@dataclass
class Point:
    """One pass forward and back at a node. The arrays are by word."""

    node: float
    network: Network
    fixed_weight: float | None = None
    output: float = np.nan
    slopes: np.ndarray | None = None
    sizes: np.ndarray | None = None
    gradient: torch.Tensor | None = None


class Path:
    """One text's points so far.

    Which point comes next depends on the text alone. Methods share the points and each stops at its own
    round, so a method's result is the same whichever others run beside it.
    """

    def __init__(self, scorer: Scorer, case: Case, baseline: torch.Tensor, n_steps: int | None) -> None:
        self.scorer, self.text, self.target, self.fixed = scorer, case.encoded, case.target, bool(n_steps)
        self.start, end = path_ends(scorer, case.encoded, baseline)
        self.step = end - self.start
        self.squared_lengths = self.step.square().sum(1).double().cpu().numpy()
        self.total = torch.zeros_like(self.step)  # with fixed weights, no gradient need be kept
        if n_steps:
            first = [Point(node, scorer.fast, weight) for node, weight in zip(*gauss_legendre(n_steps), strict=True)]
        else:
            first = [Point(node, scorer.fast) for node in FIRST_NODES]
        self.rounds = [first]

    def refine(self, measure: ErrorMeasure, tolerance: float, max_steps: int) -> Iterator[Integral | None]:
        """Yields None whenever the last round waits to be evaluated, and at the end the integral."""
        points: list[Point] = []
        for round_ in self.rounds:  # grows as it goes
            if round_[0].slopes is None:
                yield None
            points += round_
            latest, samples = self._samples(points)
            error = np.nan
            if np.isfinite(samples.slopes).all() and np.isfinite([point.output for point in points]).all():
                error = measure(samples, self.text.sum_by_word(self.squared_lengths))
            if not error > tolerance or self.fixed or len(points) >= max_steps:
                break
            if round_ is self.rounds[-1]:
                networks = {False: self.scorer.fast, True: self.scorer.exact}
                self.rounds.append([Point(node, networks[exact]) for node, exact in samples.next_nodes()])
        mean = self.total.clone()
        for point, weight in zip(latest, samples.weights, strict=True):
            if point.gradient is not None:
                mean.add_(point.gradient, alpha=weight)
        sums = torch.stack([(mean * self.step).sum(1), (mean.abs() * (self.step != 0)).sum(1)]).double().cpu().numpy()
        yield Integral(sums[0], self.squared_lengths, sums[1], error, len(points))

    def _samples(self, points: list[Point]) -> tuple[list[Point], Samples]:
        """Also gives the latest point at each node, which is the more precise where there are two."""
        latest = sorted({point.node: point for point in points}.values(), key=lambda point: point.node)
        nodes, slopes, sizes, weights = (
            np.array([getattr(point, name) for point in latest]) for name in ("node", "slopes", "sizes", "fixed_weight")
        )
        outputs = np.full((len(nodes), 2), np.nan)
        for point in points:
            outputs[np.searchsorted(nodes, point.node), int(point.network is self.scorer.exact)] = point.output
        return latest, Samples(nodes, weights if self.fixed else spline_weights(nodes), outputs, slopes, sizes)


def integrate(
    scorer: Scorer,
    cases: Sequence[Case],
    measure: ErrorMeasure,
    *,
    baseline: str,
    output: str,
    tolerance: float,
    n_steps: int | None,
    max_steps: int,
) -> list[Integral]:
    """Refine all texts together, a round at a time, so that their points share batches."""
    key, results = (baseline, output, n_steps), {}
    with own_modes(scorer.device, gradients=False):
        vector = baseline_vector(scorer, baseline)
        for case in cases:
            if key not in case.paths:
                case.paths[key] = Path(scorer, case, vector, n_steps)
        running = {case.paths[key]: case.paths[key].refine(measure, tolerance, max_steps) for case in cases}
        while running:
            for path in list(running):
                if (integral := next(running[path])) is not None:
                    results[path] = integral
                    del running[path]
            for network in dict.fromkeys([scorer.fast, scorer.exact]):
                waiting = [(path, point) for path in running for point in path.rounds[-1] if point.network is network]
                if waiting:
                    _evaluate(scorer, network, waiting, output)
    return [results[case.paths[key]] for case in cases]


def _evaluate(scorer: Scorer, network: Network, points: list[tuple[Path, Point]], output: str) -> None:
    """Fill in the points, reading the results back from the device once."""
    alphas = torch.tensor([point.node for _, point in points], dtype=torch.float32, device=scorer.device)
    targets = torch.tensor([path.target for path, _ in points], device=scorer.device)
    lengths = [len(path.step) for path, _ in points]
    summaries = torch.zeros(len(points), 3, max(lengths), device=scorer.device)

    def work(batch: list[int]) -> None:
        own = [points[index][0] for index in batch]
        steps = pad_sequence([path.step for path in own], batch_first=True)
        starts = pad_sequence([path.start for path in own], batch_first=True)
        embeddings = starts.addcmul_(steps, alphas[batch, None, None]).requires_grad_()
        logits = scorer.head.logits(network([row_of(path.text) for path in own], embeddings).logits)
        outputs = scorer.head.output(logits, targets[batch], output)
        (gradients,) = torch.autograd.grad(outputs.sum(), embeddings)
        slopes = (gradients * steps).sum(2)
        summary = [outputs.detach()[:, None].expand_as(slopes), slopes, gradients.abs().sum(2)]
        summaries[batch, :, : slopes.shape[1]] = torch.stack(summary, 1)
        for index, gradient in zip(batch, gradients, strict=True):
            path, point = points[index]
            if point.fixed_weight is None:
                point.gradient = gradient[: lengths[index]].to(network.dtype)
            else:
                path.total.add_(gradient[: lengths[index]], alpha=point.fixed_weight)

    network.run(lengths, work, gradients=True)
    for (path, point), (value, *by_token) in zip(points, summaries.cpu().numpy(), strict=True):
        point.output = float(value[0])
        point.slopes, point.sizes = (path.text.sum_by_word(numbers[: len(path.step)]) for numbers in by_token)
