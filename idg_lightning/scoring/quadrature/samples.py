"""Some paths' integrals, their errors, and their next nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from idg_lightning.scoring.quadrature import estimate, refinement
from idg_lightning.scoring.quadrature.estimate import Noise
from idg_lightning.scoring.quadrature.rules import Splines, sum_of_ends


@dataclass
class Samples:
    """Paths with equally many nodes (paths, nodes), which ascend. A shorter text's further words are all 0."""

    nodes: np.ndarray
    outputs: np.ndarray
    """In 16 bits and in fp32 (paths, nodes, 2); NaN where a node was not run in that precision."""
    slopes: np.ndarray
    """Each word's part in the output's derivative (paths, nodes, words), in fp32 where that was run."""
    sizes: np.ndarray
    """The L1 norm of each word's gradient (paths, nodes, words)."""
    noise: Noise
    fixed_weights: np.ndarray | None = None
    """In place of the spline's (nodes,)."""

    def relative_error(self, scale: np.ndarray | float = 1.0) -> np.ndarray:
        """The expected relative L1 error of each path's integrals, each times its `scale`."""
        return estimate.relative_error(self.integrals * scale, self.errors * scale)

    def sign_error(self) -> np.ndarray:
        """What wrong signs are expected to add to the relative L1 error of signed values."""
        return estimate.sign_error(self.integrals, self.errors, self._value_shares)

    def next_nodes(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The nodes (paths, count) that lower those two errors most for their cost, and whether each needs fp32."""
        prices = refinement.variance_prices(self.integrals, self.errors, self._value_shares)  # (paths, words)
        widths = self._splines.widths
        noisy = refinement.noisy_gaps(widths, self._roughness_errors, self._miss_errors, self._rounded_gaps)
        gap_gains = refinement.halving_gains(self._gap_errors, prices)  # (paths, gaps)
        node_gains = refinement.redoing_gains(self._rounding_errors, prices, gap_gains * noisy)  # (paths, nodes)

        # The candidates are each gap's middle, in the precision of its ends, and then each node in fp32.
        candidates = np.hstack([sum_of_ends(self.nodes) / 2, self.nodes])
        in_fp32 = np.hstack([~self._rounded_gaps, np.ones_like(self._rounded_nodes)])
        gains = np.hstack([gap_gains * ~noisy, np.where(self._rounded_nodes, node_gains, -np.inf)])

        best = refinement.best_candidates(gains, count)
        return np.take_along_axis(candidates, best, 1), np.take_along_axis(in_fp32, best, 1)

    @cached_property
    def weights(self) -> np.ndarray:
        if self.fixed_weights is None:
            return self._splines.weights()
        return np.broadcast_to(self.fixed_weights, self.nodes.shape)

    @cached_property
    def integrals(self) -> np.ndarray:
        """By path and word."""
        return estimate.weighted_sum(self.weights, self.slopes)

    @cached_property
    def errors(self) -> np.ndarray:
        """The standard error of each integral."""
        if self.nodes.shape[1] < estimate.MIN_SPLINE_NODES:
            return estimate.unknown_errors(self.slopes)
        return estimate.standard_errors(self._gap_errors, self._rounding_errors, self._value_shares)

    @cached_property
    def _rounded_nodes(self) -> np.ndarray:
        """Whether each node was run in 16 bits alone."""
        fp32_outputs = self.outputs[:, :, 1]
        return np.isnan(fp32_outputs)

    @cached_property
    def _rounded_gaps(self) -> np.ndarray:
        """Whether each gap has such a node at either end."""
        return self._rounded_nodes[:, 1:] | self._rounded_nodes[:, :-1]

    @cached_property
    def _splines(self) -> Splines:
        return Splines(self.nodes)

    @cached_property
    def _roughness_errors(self) -> np.ndarray:
        return estimate.roughness_errors(self._splines, self.slopes)

    @cached_property
    def _miss_errors(self) -> np.ndarray:
        misses = estimate.output_misses(self._splines, self.outputs, self.slopes, self._rounded_gaps, self.noise)
        return estimate.miss_errors(misses, self.slopes)

    @cached_property
    def _gap_errors(self) -> np.ndarray:
        return self._roughness_errors + self._miss_errors

    @cached_property
    def _rounding_errors(self) -> np.ndarray:
        return estimate.rounding_errors(self.weights, self.slopes, self._rounded_nodes, self.noise)

    @cached_property
    def _value_shares(self) -> np.ndarray:
        return estimate.value_shares(self.weights, self.slopes, self.sizes)
