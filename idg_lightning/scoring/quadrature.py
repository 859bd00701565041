"""Where to put nodes on the path, how to weigh them, and how wrong the result may be.

A classifier changes its mind in a few narrow stretches of the path, at places that differ by text. So nodes
go where the error is, and a cubic spline through them is integrated.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtr, roots_legendre

FIRST_NODES = np.linspace(0, 1, 8)
CALIBRATION = 0.35
"""Scales the local indicators so that about nine true errors in ten lie under their estimate."""
TYPICAL = 0.72
"""From such an estimate to the typical error."""
BF16_NOISE = 0.012
"""The standard error that bf16 leaves in a word's slope, as a share of its size. Measured on BERT-base."""
BF16_OUTPUT_NOISE = 0.0005
"""The same for the output, as a share of its size and its slopes' together."""
FP32_COST = 2.1
"""Of a node, against one in bf16."""
TINY = 1e-30


def gauss_legendre(n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = roots_legendre(n_nodes)
    return (nodes + 1) / 2, weights / 2


def spline_weights(nodes: np.ndarray) -> np.ndarray:
    """Weights that integrate the natural spline through `nodes` over [0, 1]."""
    return CubicSpline(nodes, np.eye(len(nodes)), bc_type="natural").integrate(0, 1)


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

    @cached_property
    def rounded(self) -> np.ndarray:
        return np.isnan(self.outputs[:, 1])

    @cached_property
    def rounded_gaps(self) -> np.ndarray:
        return self.rounded[1:] | self.rounded[:-1]

    @cached_property
    def gap_errors(self) -> tuple[np.ndarray, np.ndarray]:
        """Two signs of error, each by gap and word.

        One is the spline's fourth difference. The other is how far the gap's integral misses the change in the
        output across it, which reveals a spike that fell between two nodes.
        """
        spline = CubicSpline(self.nodes, self.slopes, bc_type="natural")
        jumps = np.pad(np.abs(np.diff(spline.c[0], axis=0)), ((1, 1), (0, 0)), "edge")
        roughness = (jumps[1:] + jumps[:-1]) * np.diff(self.nodes)[:, None] ** 4 / 24
        # Both ends in one precision, since the two precisions are offset from each other.
        rounded, exact = np.diff(self.outputs.T - spline.antiderivative()(self.nodes).sum(1))
        noise = BF16_OUTPUT_NOISE * (np.abs(self.outputs[:, 0]) + np.abs(self.slopes).sum(1))
        noise = noise[1:] + noise[:-1]
        missed = np.where(self.rounded_gaps, rounded - rounded.clip(-noise, noise), exact)
        # Neighbouring gaps' misses mostly cancel. What is left of their sum is certain error.
        weight = max(CALIBRATION, abs(missed.sum()) / (np.linalg.norm(missed) + TINY))
        activity = np.abs(self.slopes[1:]) + np.abs(self.slopes[:-1]) + TINY
        return CALIBRATION * roughness, weight * np.abs(missed)[:, None] * activity / activity.sum(1, keepdims=True)

    @cached_property
    def rounding_errors(self) -> np.ndarray:
        """By node and word."""
        return BF16_NOISE * np.abs((self.weights * self.rounded)[:, None] * self.slopes)

    @cached_property
    def integrals(self) -> np.ndarray:
        return self.weights @ self.slopes

    @cached_property
    def errors(self) -> np.ndarray:
        """The standard error of each word's integral. Too few nodes for a spline vouch for nothing."""
        if len(self.nodes) < 4:
            return 2 * np.abs(self.slopes).mean(0)
        own = np.linalg.norm(np.add(*self.gap_errors), axis=0)
        # A word can look smooth by chance; its large gradient still meets what the nodes missed.
        return np.hypot(np.maximum(own, own.sum() * self.value_shares), self.rounding_errors.sum(0))

    @cached_property
    def value_shares(self) -> np.ndarray:
        """About each word's share of IDG's value, known without reading the gradients back from the device."""
        sizes = np.abs(self.weights) @ self.sizes * self.slopes.any(0)
        return sizes / (sizes.sum() + TINY)

    def relative_error(self, scale: np.ndarray | float = 1.0) -> float:
        """The expected relative L1 error of the integrals, each times its `scale`."""
        return TYPICAL * float((self.errors * scale).sum() / (np.abs(self.integrals * scale).sum() + TINY))

    def sign_error(self) -> float:
        """What wrong signs are expected to add to the relative L1 error of signed values."""
        return float(2 * self.value_shares @ ndtr(-np.abs(self.integrals) / (self.errors + TINY)))

    def next_nodes(self) -> list[tuple[float, bool]]:
        """The nodes that lower those two errors most for their cost, and whether each needs fp32.

        Each halves a gap, or redoes a bf16 node. Two at first, and more as nodes grow, to keep the rounds few.
        """
        errors, rounding, (roughness, missed) = self.errors + TINY, self.rounding_errors, self.gap_errors
        doubt = np.exp(-((self.integrals / errors).clip(-30, 30) ** 2) / 2)
        worth = (1 / (np.abs(self.integrals).sum() + TINY) + 0.8 * self.value_shares * doubt / errors) / errors
        gaps = (roughness + missed) ** 2 @ worth
        # A miss in a narrow gap between smooth slopes is likelier rounding than a spike, and halving would not end.
        noisy = self.rounded_gaps & (np.diff(self.nodes) < 0.03) & (missed.sum(1) > 8 * roughness.sum(1))
        redoing = rounding * (2 * rounding.sum(0) - rounding) @ worth + np.convolve(gaps * noisy, [1, 1]) * self.rounded
        middles = zip((self.nodes[1:] + self.nodes[:-1]) / 2, ~self.rounded_gaps, gaps * ~noisy, strict=True)
        redone = zip(self.nodes[self.rounded], redoing[self.rounded] / FP32_COST, strict=True)
        options = sorted([*middles, *((node, True, gain) for node, gain in redone)], key=lambda option: -option[2])
        return [(node, exact) for node, exact, _ in options[: max(2, len(self.nodes) // 10)]]
