"""Nodes and weights on [0, 1], such that ∫ f ≈ Σ weight · f(node)."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import roots_legendre

FIRST_NODES = np.linspace(0, 1, 8)
"""Where adaptive refinement starts."""


def gauss_legendre(n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The Gauss-Legendre nodes and weights, moved from [-1, 1] to [0, 1]."""
    nodes, weights = roots_legendre(n_nodes)
    return (nodes + 1) / 2, weights / 2


def natural_spline(nodes: np.ndarray, values: np.ndarray) -> CubicSpline:
    """For each column of `values` (nodes, columns), the cubic spline through it with no curvature at its ends."""
    return CubicSpline(nodes, values, bc_type="natural")


def spline_weights(nodes: np.ndarray) -> np.ndarray:
    """A node's weight is the integral of the natural spline that is 1 there and 0 at every other node.

    >>> (16 * spline_weights(np.array([0, 0.5, 1]))).round(9).tolist()
    [3.0, 10.0, 3.0]
    """
    return natural_spline(nodes, np.eye(len(nodes))).integrate(0, 1)
