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

BF16_NOISE = 0.004
"""The error that bf16 leaves in a word's integral, as a share of the integral of its slope's size."""


@dataclass
class Estimate:
    """By word, what is known of the integral without reading the gradients back from the device."""

    integrals: np.ndarray
    errors: np.ndarray
    squared_lengths: np.ndarray
    """Of the step from the baseline to the input."""
    gradient_sizes: np.ndarray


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


ErrorMeasure = Callable[[Estimate], float]


class Path:
    """One text's gradients at the nodes so far.

    Which node comes next depends on the text alone. Methods share the nodes and each stops at its own
    round, so a method's result is the same whichever others run beside it.
    """

    def __init__(
        self, scorer: Scorer, network: Network, case: Case, baseline: torch.Tensor, n_steps: int | None
    ) -> None:
        self.text, self.target, self.network = case.encoded, case.target, network
        self.start, end = path_ends(scorer, case.encoded, baseline)
        self.step = end - self.start
        self.squared_lengths = self.step.square().sum(1).double().cpu().numpy()
        self.nodes, self.fixed_weights = gauss_legendre(n_steps) if n_steps else (FIRST_NODES, None)
        self.rounds = [len(self.nodes)]
        self.total = torch.zeros_like(self.step)  # with fixed weights, no gradient need be kept
        self.gradients: dict[int, torch.Tensor] = {}
        self.outputs: list[float] = []
        self.slopes: list[np.ndarray] = []
        self.sizes: list[np.ndarray] = []

    def samples(self, n_nodes: int) -> Samples:
        return Samples(self.nodes[:n_nodes], np.array(self.outputs[:n_nodes]), np.array(self.slopes[:n_nodes]))

    def weights(self, n_nodes: int) -> np.ndarray:
        return spline_weights(self.nodes[:n_nodes]) if self.fixed_weights is None else self.fixed_weights

    def stop(self, measure: ErrorMeasure, tolerance: float, max_steps: int) -> Iterator[Integral | None]:
        """Yields None while it needs new nodes evaluated, and then the integral."""
        round_ = 0
        while True:
            n_nodes = self.rounds[round_]
            if len(self.outputs) < n_nodes:
                yield None
            samples, weights = self.samples(n_nodes), self.weights(n_nodes)
            if not (np.isfinite(samples.slopes).all() and np.isfinite(samples.outputs).all()):
                yield self.integral(weights, np.nan)
            quadrature, rounding = samples.word_errors(), np.abs(weights) @ np.abs(samples.slopes)
            rounding *= BF16_NOISE if self.network.dtype == torch.bfloat16 else 0
            lengths, sizes = (self.text.sum_by_word(self.squared_lengths), weights @ np.array(self.sizes[:n_nodes]))
            error = measure(Estimate(weights @ samples.slopes, np.hypot(quadrature, rounding), lengths, sizes))
            futile = quadrature.sum() < rounding.sum()
            if error <= tolerance or futile or self.fixed_weights is not None or n_nodes >= max_steps:
                yield self.integral(weights, error)
            round_ += 1
            if round_ == len(self.rounds):
                self.nodes = np.r_[self.nodes, samples.next_nodes()]
                self.rounds.append(len(self.nodes))

    def integral(self, weights: np.ndarray, error: float) -> Integral:
        mean = self.total.clone()
        for node, weight in enumerate(weights if self.fixed_weights is None else ()):
            mean.add_(self.gradients[node], alpha=weight)
        sums = torch.stack([(mean * self.step).sum(1), (mean.abs() * (self.step != 0)).sum(1)])
        products, sizes = sums.double().cpu().numpy()
        return Integral(products, self.squared_lengths, sizes, error, len(weights))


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
    """Refine all texts together. One that cannot meet the tolerance in bf16 is done again in fp32."""
    results: dict[int, Integral] = {}
    unmet = list(range(len(cases)))
    with own_modes(scorer.device, gradients=False):
        vector = baseline_vector(scorer, baseline)
        for network in dict.fromkeys([scorer.fast, scorer.exact]):
            key = baseline, output, n_steps, network.dtype
            for index in unmet:
                if key not in cases[index].paths:
                    cases[index].paths[key] = Path(scorer, network, cases[index], vector, n_steps)
            running = {index: cases[index].paths[key].stop(measure, tolerance, max_steps) for index in unmet}
            while running:
                for index in list(running):
                    if (integral := next(running[index])) is not None:
                        integral.nodes += results[index].nodes if index in results else 0
                        results[index] = integral
                        del running[index]
                _evaluate(scorer, network, [cases[index].paths[key] for index in running], output)
            unmet = [index for index in unmet if not n_steps and not results[index].error <= tolerance]
    return [results[index] for index in range(len(cases))]


def _evaluate(scorer: Scorer, network: Network, paths: Sequence[Path], output: str) -> None:
    """Run the nodes that `paths` still lack, in shared batches, and read the results back once."""
    points = [(path, node) for path in paths for node in range(len(path.outputs), len(path.nodes))]
    if not points:
        return
    alphas = torch.tensor([path.nodes[node] for path, node in points], dtype=torch.float32, device=scorer.device)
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
            path, node = points[index]
            if path.fixed_weights is None:
                path.gradients[node] = gradient[: lengths[index]].to(network.dtype)
            else:
                path.total.add_(gradient[: lengths[index]], alpha=path.fixed_weights[node])

    network.run(lengths, work, gradients=True)
    for (path, _), length, (value, slopes, sizes) in zip(points, lengths, summaries.cpu().numpy(), strict=True):
        path.outputs.append(float(value[0]))
        path.slopes.append(path.text.sum_by_word(slopes[:length]))
        path.sizes.append(path.text.sum_by_word(sizes[:length]))
