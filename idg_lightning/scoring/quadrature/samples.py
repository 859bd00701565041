"""One path's integrals, their errors, and its next nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from idg_lightning.scoring.quadrature import estimate, refinement
from idg_lightning.scoring.quadrature.rules import natural_spline


@dataclass
class Samples:
    """The path at its nodes, which ascend."""

    nodes: np.ndarray
    weights: np.ndarray
    outputs: np.ndarray
    """In bf16 and in fp32 (nodes, 2); NaN where a node was not run in that precision."""
    slopes: np.ndarray
    """Each word's part in the output's derivative (nodes, words), in fp32 where that was run."""
    sizes: np.ndarray
    """The L1 norm of each word's gradient (nodes, words)."""

    def relative_error(self, scale: np.ndarray | float = 1.0) -> float:
        """The expected relative L1 error of the integrals, each times its `scale`."""
        return estimate.relative_error(self.integrals * scale, self.errors * scale)

    def sign_error(self) -> float:
        """What wrong signs are expected to add to the relative L1 error of signed values."""
        return estimate.sign_error(self.integrals, self.errors, self._value_shares)

    def next_nodes(self) -> list[tuple[float, bool]]:
        """The nodes that lower those two errors most for their cost, and whether each needs fp32."""
        prices = refinement.variance_prices(self.integrals, self.errors, self._value_shares)  # (words,)
        noisy = refinement.noisy_gaps(self.nodes, self._roughness_errors, self._miss_errors, self._bf16_gaps)
        gap_gains = refinement.halving_gains(self._gap_errors, prices)  # (gaps,)
        node_gains = refinement.redoing_gains(self._rounding_errors, prices, gap_gains * noisy)  # (nodes,)

        # The candidates are each gap's middle, in the precision of its ends, and then each bf16 node in fp32.
        middles = (self.nodes[1:] + self.nodes[:-1]) / 2
        redone = self.nodes[self._bf16_nodes]
        candidates = np.concatenate([middles, redone])
        in_fp32 = np.concatenate([~self._bf16_gaps, np.ones(len(redone), bool)])
        gains = np.concatenate([gap_gains * ~noisy, node_gains[self._bf16_nodes]])

        best = refinement.best_candidates(gains, len(self.nodes))
        return list(zip(candidates[best].tolist(), in_fp32[best].tolist(), strict=True))

    @cached_property
    def integrals(self) -> np.ndarray:
        """By word."""
        return self.weights @ self.slopes

    @cached_property
    def errors(self) -> np.ndarray:
        """The standard error of each word's integral."""
        if len(self.nodes) < estimate.MIN_SPLINE_NODES:
            return estimate.unknown_errors(self.slopes)
        return estimate.standard_errors(self._gap_errors, self._rounding_errors, self._value_shares)

    @cached_property
    def _bf16_nodes(self) -> np.ndarray:
        """Whether each node was run in bf16 alone."""
        fp32_outputs = self.outputs[:, 1]
        return np.isnan(fp32_outputs)

    @cached_property
    def _bf16_gaps(self) -> np.ndarray:
        """Whether each gap has such a node at either end."""
        return self._bf16_nodes[1:] | self._bf16_nodes[:-1]

    @cached_property
    def _spline(self) -> CubicSpline:
        return natural_spline(self.nodes, self.slopes)

    @cached_property
    def _roughness_errors(self) -> np.ndarray:
        return estimate.roughness_errors(self._spline)

    @cached_property
    def _miss_errors(self) -> np.ndarray:
        misses = estimate.output_misses(self._spline, self.outputs, self.slopes, self._bf16_gaps)
        return estimate.miss_errors(misses, self.slopes)

    @cached_property
    def _gap_errors(self) -> np.ndarray:
        return self._roughness_errors + self._miss_errors

    @cached_property
    def _rounding_errors(self) -> np.ndarray:
        return estimate.rounding_errors(self.weights, self.slopes, self._bf16_nodes)

    @cached_property
    def _value_shares(self) -> np.ndarray:
        return estimate.value_shares(self.weights, self.slopes, self.sizes)
