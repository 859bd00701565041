"""The mean gradient along the straight path from the baseline to the input."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from idg_lightning.backends.base import GradientBackend
from idg_lightning.backends.hardware import gradient_mode
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.scoring.baselines import baseline_vector, path_ends
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.quadrature import FIRST_NODES, Samples, gauss_legendre, spline_weights


@dataclass
class Integral:
    """By token, with G the mean gradient and z the step from the baseline to the input."""

    products: np.ndarray
    """G · z, which is Integrated Gradients."""
    squared_lengths: np.ndarray
    """z · z."""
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
    exact: bool
    """Whether it runs in fp32."""
    fixed_weight: float | None = None
    output: float = np.nan
    slopes: np.ndarray | None = None
    sizes: np.ndarray | None = None
    gradient: torch.Tensor | None = None


class PathIntegral:
    """One text's points so far.

    Which point comes next depends on the text alone. Methods share the points and each stops at its own
    round, so a method's result is the same whichever others run beside it.
    """

    def __init__(self, backend: GradientBackend, case: Case, baseline: torch.Tensor, n_steps: int | None) -> None:
        self.text = case.encoded
        self.target = case.target
        self.start, end = path_ends(backend, case.encoded, baseline)
        self.step = end - self.start
        self.squared_lengths = _to_numpy(self.step.square().sum(1))
        self.has_fixed_nodes = bool(n_steps)
        self.fixed_sum = torch.zeros_like(self.step)
        """With fixed weights, gradients are added up here as they come, and none need be kept."""
        exact = backend.precision == "32"
        if n_steps:
            first_round = [Point(node, exact, weight) for node, weight in zip(*gauss_legendre(n_steps), strict=True)]
        else:
            first_round = [Point(node, exact) for node in FIRST_NODES]
        self.rounds = [first_round]

    def refine(self, measure: ErrorMeasure, tolerance: float, max_steps: int) -> Iterator[Integral | None]:
        """Yields None whenever the last round waits to be evaluated, and at the end the integral."""
        points: list[Point] = []
        for new_points in self.rounds:  # grows as it goes
            if new_points[0].slopes is None:
                yield None
            points += new_points
            latest, samples = self._samples(points)
            finite = np.isfinite(samples.slopes).all() and np.isfinite([point.output for point in points]).all()
            error = measure(samples, self.text.sum_by_word(self.squared_lengths)) if finite else np.nan
            if not error > tolerance or self.has_fixed_nodes or len(points) >= max_steps:
                break
            if new_points is self.rounds[-1]:
                self.rounds.append([Point(node, bool(exact)) for node, exact in samples.next_nodes()])
        yield self._integral(latest, samples.weights, error, len(points))

    def keep_gradient(self, point: Point, gradient: torch.Tensor) -> None:
        own = gradient[: len(self.step)]
        if point.fixed_weight is None:
            point.gradient = own if point.exact else own.to(torch.bfloat16)
        else:
            self.fixed_sum.add_(own, alpha=point.fixed_weight)

    def _samples(self, points: list[Point]) -> tuple[list[Point], Samples]:
        """Also gives the latest point at each node, which is the more precise where there are two."""
        by_node = {point.node: point for point in points}
        nodes = np.array(sorted(by_node))
        latest = [by_node[node] for node in nodes]
        weights = np.array([point.fixed_weight for point in latest]) if self.has_fixed_nodes else spline_weights(nodes)
        outputs = np.full((len(nodes), 2), np.nan)  # in bf16, and in fp32
        for point in points:
            outputs[np.searchsorted(nodes, point.node), int(point.exact)] = point.output
        slopes = np.array([point.slopes for point in latest])
        sizes = np.array([point.sizes for point in latest])
        return latest, Samples(nodes, weights, outputs, slopes, sizes)

    def _integral(self, points: list[Point], weights: np.ndarray, error: float, n_nodes: int) -> Integral:
        mean_gradient = self.fixed_sum.clone()
        for point, weight in zip(points, weights, strict=True):
            if point.gradient is not None:
                mean_gradient.add_(point.gradient, alpha=weight)
        products = (mean_gradient * self.step).sum(1)
        sizes = (mean_gradient.abs() * (self.step != 0)).sum(1)
        sums = _to_numpy(torch.stack([products, sizes]))
        return Integral(sums[0], self.squared_lengths, sums[1], error, n_nodes)


def integrate(
    backend: GradientBackend,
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
    settings = baseline, output, n_steps
    results = {}
    with gradient_mode(backend.device, False):
        vector = baseline_vector(backend, baseline)
        for case in cases:
            if settings not in case.paths:
                case.paths[settings] = PathIntegral(backend, case, vector, n_steps)
        paths = [case.paths[settings] for case in cases]
        running = {path: path.refine(measure, tolerance, max_steps) for path in paths}
        while running:
            for path in list(running):
                if (integral := next(running[path])) is not None:
                    results[path] = integral
                    del running[path]
            for exact in (False, True):
                _evaluate_round(backend, list(running), output, exact)
    return [results[path] for path in paths]


def _evaluate_round(backend: GradientBackend, paths: list[PathIntegral], output: str, exact: bool) -> None:
    """Fill in the waiting points of one precision, reading the results back from the device once."""
    waiting = [(index, point) for index, path in enumerate(paths) for point in path.rounds[-1] if point.exact == exact]
    if not waiting:
        return
    path_of_point = np.array([index for index, _ in waiting])
    points = [point for _, point in waiting]
    tokens = TokenBatch.of([path.text for path in paths])
    starts = pad_sequence([path.start for path in paths], batch_first=True)  # (paths, tokens, dimensions)
    steps = pad_sequence([path.step for path in paths], batch_first=True)
    targets = torch.tensor([path.target for path in paths], device=backend.device)
    nodes = torch.tensor([point.node for point in points], dtype=torch.float32, device=backend.device)
    # For each point and token: the output, the slope G · z, and the size of G.
    summaries = torch.zeros(len(points), 3, starts.shape[1], device=backend.device)

    def work(batch: np.ndarray) -> None:
        own_paths = path_of_point[batch]
        own_tokens = tokens.take(own_paths)
        width = own_tokens.ids.shape[1]
        own_steps = steps[own_paths, :width]
        embeddings = starts[own_paths, :width].addcmul_(own_steps, nodes[batch, None, None]).requires_grad_()
        logits = backend.logits_at(own_tokens, embeddings, exact)
        outputs = backend.head.output(logits, targets[own_paths], output)
        (gradients,) = torch.autograd.grad(outputs.sum(), embeddings)
        summaries[batch, 0] = outputs.detach()[:, None]
        summaries[batch, 1, :width] = (gradients * own_steps).sum(2)
        summaries[batch, 2, :width] = gradients.abs().sum(2)
        for index, gradient in zip(batch, gradients, strict=True):
            paths[path_of_point[index]].keep_gradient(points[index], gradient)

    backend.in_batches(tokens.lengths[path_of_point], work, exact)
    for (index, point), (outputs, slopes, sizes) in zip(waiting, summaries.cpu().numpy(), strict=True):
        text = paths[index].text
        point.output = float(outputs[0])
        point.slopes = text.sum_by_word(slopes[: len(text.ids)])
        point.sizes = text.sum_by_word(sizes[: len(text.ids)])


def _to_numpy(tensor: torch.Tensor) -> np.ndarray:
    """In float64, which some devices lack."""
    return tensor.cpu().double().numpy()
