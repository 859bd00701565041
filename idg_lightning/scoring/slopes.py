"""The model's part in path integrals: passes forward and back at given nodes."""

from collections.abc import Sequence

import numpy as np
import torch

from idg_lightning.backends.base import GradientBackend
from idg_lightning.backends.encoding import NO_WORD
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.scoring.baselines import path_ends
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.integral import TokenSums, Words
from idg_lightning.scoring.quadrature import Runs


class Gradients:
    """Each run's whole gradient, kept until its weight is known. With fixed weights, it is added up at once."""

    def __init__(self, fixed_weights: np.ndarray | None, shape: tuple[int, ...], device: torch.device) -> None:
        self.fixed_weights = fixed_weights
        self.shape = shape  # (paths, tokens, dimensions)
        self.device = device
        self.fixed_sum = None if fixed_weights is None else torch.zeros(shape, device=device)
        self.batches: list[tuple[np.ndarray, np.ndarray, torch.Tensor]] = []

    def keep(self, paths: np.ndarray, runs: np.ndarray, gradients: torch.Tensor, exact: bool) -> None:
        if self.fixed_weights is None or self.fixed_sum is None:
            self.batches.append((paths, runs, gradients if exact else gradients.to(torch.bfloat16)))
        else:
            _add_rows(self.fixed_sum, paths, self.fixed_weights[runs], gradients)

    def mean(self, weights: np.ndarray) -> torch.Tensor:
        """`weights` are by path and run. Later runs, which another method asked for, have none."""
        if self.fixed_sum is not None:
            return self.fixed_sum
        mean = torch.zeros(self.shape, device=self.device)
        for paths, runs, gradients in self.batches:
            if runs.max() < weights.shape[1]:  # a batch's runs are of one round
                _add_rows(mean, paths, weights[paths, runs], gradients)
        return mean


class Slopes:
    """Runs the straight paths of some texts. Nothing here costs Python for each node."""

    def __init__(self, backend: GradientBackend, cases: Sequence[Case], baseline: torch.Tensor, output: str) -> None:
        texts = [case.encoded for case in cases]
        self.backend = backend
        self.baseline = baseline
        self.output = output
        self.tokens = TokenBatch.of(texts)
        self.words = Words(texts)
        self.targets = np.array([case.target for case in cases])
        self.gradients: Gradients | None = None

    def keep_gradients(self, fixed_weights: np.ndarray | None) -> None:
        self.gradients = Gradients(fixed_weights, (*self.tokens.ids.shape, len(self.baseline)), self.backend.device)

    def squared_lengths(self) -> np.ndarray:
        """z · z (paths, words)."""
        distinct, places = np.unique(self.tokens.ids, return_inverse=True)
        of_distinct = (self.backend.embed(distinct) - self.baseline).square().sum(1).cpu().numpy()
        return self.words.sum(of_distinct[places], np.arange(len(self.targets)))

    def run(self, paths: np.ndarray, nodes: np.ndarray, exact: np.ndarray, n_earlier: int) -> Runs:
        """`nodes` and `exact` are by path and run. Each of these paths has had `n_earlier` runs."""
        by_word = *nodes.shape, max(self.words.counts)
        runs = Runs(nodes, exact, np.zeros(nodes.shape), np.zeros(by_word), np.zeros(by_word))
        for in_fp32 in np.unique(exact).tolist():
            rows, columns = chosen = np.nonzero(exact == in_fp32)
            summaries = self._summaries(paths[rows], n_earlier + columns, nodes[chosen], in_fp32)
            runs.outputs[chosen] = summaries[:, 0, 0]
            runs.slopes[chosen] = self.words.sum(summaries[:, 1], paths[rows])
            runs.sizes[chosen] = self.words.sum(summaries[:, 2], paths[rows])
        return runs

    def token_sums(self, weights: np.ndarray) -> list[TokenSums]:
        """Of each path's mean gradient, with these weights (paths, runs)."""
        assert self.gradients is not None
        mean = self.gradients.mean(weights)
        starts, ends = path_ends(self.backend, self.tokens.ids, self.words.of_token != NO_WORD, self.baseline)
        steps = ends - starts
        sums = [(mean * steps).sum(2), steps.square().sum(2), (mean.abs() * (steps != 0)).sum(2)]
        by_path = torch.stack(sums, 1).cpu().double().numpy()
        return [TokenSums(*own[:, :length]) for own, length in zip(by_path, self.tokens.lengths, strict=True)]

    def _summaries(self, paths: np.ndarray, runs: np.ndarray, nodes: np.ndarray, exact: bool) -> np.ndarray:
        """For each run and token: the output, the slope G · z, and the size of G. The device is read once."""
        backend = self.backend
        summaries = torch.zeros(len(paths), 3, self.tokens.ids.shape[1], device=backend.device)

        def work(rows: np.ndarray) -> None:
            tokens = self.tokens.take(paths[rows])
            width = tokens.ids.shape[1]
            in_word = self.words.of_token[paths[rows], :width] != NO_WORD
            # All that goes to the device goes first, since a copy waits for the work before it.
            own_nodes = torch.as_tensor(nodes[rows, None, None], dtype=torch.float32, device=backend.device)
            targets = torch.as_tensor(self.targets[paths[rows]], device=backend.device)
            places = torch.as_tensor(rows, device=backend.device)
            starts, ends = path_ends(backend, tokens.ids, in_word, self.baseline)
            steps = ends.sub_(starts)
            embeddings = starts.addcmul_(steps, own_nodes).requires_grad_()

            outputs = backend.head.output(backend.logits_at(tokens, embeddings, exact), targets, self.output)
            (gradients,) = torch.autograd.grad(outputs.sum(), embeddings)
            summaries[places, 0] = outputs.detach()[:, None]
            summaries[places, 1, :width] = steps.mul_(gradients).sum(2)
            summaries[places, 2, :width] = gradients.abs().sum(2)
            if self.gradients:
                self.gradients.keep(paths[rows], runs[rows], gradients, exact)

        backend.in_batches(self.tokens.lengths[paths], work, exact)
        return summaries.cpu().numpy()


def _add_rows(sums: torch.Tensor, paths: np.ndarray, weights: np.ndarray, gradients: torch.Tensor) -> None:
    """Add each gradient (rows, tokens, dimensions), times its weight, to its path's sum."""
    factors = torch.as_tensor(weights[:, None, None], dtype=torch.float32, device=sums.device)
    sums[:, : gradients.shape[1]].index_add_(0, torch.as_tensor(paths, device=sums.device), gradients * factors)
