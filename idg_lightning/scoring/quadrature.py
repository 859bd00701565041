"""Where to put nodes on the path, how to weigh them, and how wrong the result may be.

A classifier changes its mind in a few narrow stretches of the path, at places that differ by text. So nodes
go where the error is, and a cubic spline through them is integrated.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import roots_legendre

FIRST_NODES = np.linspace(0, 1, 8)
CALIBRATION = 0.35
"""Scales the local indicators so that about nine true errors in ten lie under their estimate."""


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
        missed = np.diff(self.outputs[order] - spline.antiderivative()(nodes).sum(1))
        activity = np.abs(slopes[1:]) + np.abs(slopes[:-1]) + 1e-30
        return roughness + np.abs(missed)[:, None] * activity / activity.sum(1, keepdims=True)

    def word_errors(self) -> np.ndarray:
        """The likely error of each word's integral. Too few nodes for a spline vouch for nothing."""
        if len(self.nodes) < 4:
            return np.abs(self.slopes).mean(0)
        return CALIBRATION * np.linalg.norm(self.local_errors(), axis=0)

    def next_nodes(self) -> np.ndarray:
        """The middles of the worst gaps: two at first, and more as nodes grow, to keep the rounds few."""
        nodes = np.sort(self.nodes)
        worst = np.argsort(-self.local_errors().sum(1), kind="stable")[: max(2, len(nodes) // 10)]
        return (nodes[worst] + nodes[worst + 1]) / 2
