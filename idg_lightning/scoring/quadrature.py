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
    """Weights for `nodes`, in any order, that integrate the natural spline through them over [0, 1]."""
    order = np.argsort(nodes)
    return CubicSpline(nodes[order], np.eye(len(nodes))[order], bc_type="natural").integrate(0, 1)


@dataclass
class Samples:
    """The path at its nodes, in any order."""

    nodes: np.ndarray
    outputs: np.ndarray
    slopes: np.ndarray
    """Each word's part in the output's derivative (nodes, words)."""
    sizes: np.ndarray
    """The L1 norm of each word's gradient (nodes, words)."""
    weights: np.ndarray
    rounded: np.ndarray
    """Whether each node was computed in bf16."""

    @cached_property
    def local_errors(self) -> np.ndarray:
        """For each gap between sorted nodes and each word, the sum of two signs of error.

        One is the spline's fourth difference. The other is how far the gap's integral misses the change in the
        output across it, which reveals a spike that fell between two nodes.
        """
        order = np.argsort(self.nodes)
        nodes, slopes = self.nodes[order], self.slopes[order]
        spline = CubicSpline(nodes, slopes, bc_type="natural")
        jumps = np.pad(np.abs(np.diff(spline.c[0], axis=0)), ((1, 1), (0, 0)), "edge")
        roughness = (jumps[1:] + jumps[:-1]) * np.diff(nodes)[:, None] ** 4 / 24
        missed = np.abs(np.diff(self.outputs[order] - spline.antiderivative()(nodes).sum(1)))
        # The outputs carry rounding noise too, and no number of nodes would make up for that.
        noise = BF16_OUTPUT_NOISE * self.rounded[order] * (np.abs(self.outputs[order]) + np.abs(slopes).sum(1))
        missed = (missed - noise[1:] - noise[:-1]).clip(min=0)
        activity = np.abs(slopes[1:]) + np.abs(slopes[:-1]) + TINY
        return CALIBRATION * (roughness + missed[:, None] * activity / activity.sum(1, keepdims=True))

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
        return np.hypot(np.linalg.norm(self.local_errors, axis=0), self.rounding_errors.sum(0))

    @cached_property
    def value_shares(self) -> np.ndarray:
        """About each word's share of IDG's value, known without reading the gradients back from the device."""
        sizes = np.abs(self.weights) @ self.sizes * (self.errors > 0)
        return sizes / (sizes.sum() + TINY)

    def relative_error(self, scale: np.ndarray | float = 1.0) -> float:
        """The expected relative L1 error of the integrals, each times its `scale`."""
        return TYPICAL * float((self.errors * scale).sum() / (np.abs(self.integrals * scale).sum() + TINY))

    def sign_error(self) -> float:
        """What wrong signs are expected to add to the relative L1 error of signed values."""
        return float(2 * self.value_shares @ ndtr(-np.abs(self.integrals) / (self.errors + TINY)))

    def next_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """The middles of gaps, and the nodes to redo in fp32, that lower those two errors most for their cost.

        Two at first, and more as nodes grow, to keep the rounds few.
        """
        errors, rounding = self.errors + TINY, self.rounding_errors
        doubt = np.exp(-((self.integrals / errors).clip(-30, 30) ** 2) / 2)
        worth = (1 / (np.abs(self.integrals).sum() + TINY) + 0.8 * self.value_shares * doubt / errors) / errors
        halving, redoing = self.local_errors**2 @ worth, rounding * (2 * rounding.sum(0) - rounding) @ worth
        best = np.argsort(-np.r_[halving, redoing / FP32_COST], kind="stable")[: max(2, len(self.nodes) // 10)]
        nodes, gaps = np.sort(self.nodes), best[best < len(halving)]
        return (nodes[gaps] + nodes[gaps + 1]) / 2, self.nodes[best[best >= len(halving)] - len(halving)]
