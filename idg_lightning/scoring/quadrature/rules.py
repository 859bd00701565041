"""Nodes and weights on [0, 1], such that ∫ f ≈ Σ weight · f(node)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

FIRST_NODES = np.linspace(0, 1, 8)
"""Where adaptive refinement starts."""


def gauss_legendre(n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The Gauss-Legendre nodes and weights, moved from [-1, 1] to [0, 1]."""
    from scipy.special import roots_legendre

    nodes, weights = roots_legendre(n_nodes)
    return (nodes + 1) / 2, weights / 2


@dataclass
class Splines:
    """Natural cubic splines, on other nodes (paths, nodes) for each path. scipy's take one set of nodes at a time.

    Such a spline is fixed by its values and its curvatures at the nodes, and the curvatures are linear in the values.
    """

    nodes: np.ndarray

    @cached_property
    def widths(self) -> np.ndarray:
        """(paths, gaps)"""
        return np.diff(self.nodes)

    def curvatures(self, values: np.ndarray) -> np.ndarray:
        """The second derivative at each node, for each column of `values` (paths, nodes, columns)."""
        return self._to_curvatures @ values

    def gap_integrals(self, values: np.ndarray) -> np.ndarray:
        """By path, gap and column: the trapezoid, less width³ / 24 times the curvatures at the gap's ends."""
        widths = self.widths[:, :, None]
        return widths / 2 * sum_of_ends(values) - widths**3 / 24 * sum_of_ends(self.curvatures(values))

    def weights(self) -> np.ndarray:
        """A node's weight is the integral of the spline that is 1 there and 0 at every other node.

        >>> (16 * Splines(np.array([[0, 0.5, 1]])).weights()).round(9).tolist()
        [[3.0, 10.0, 3.0]]
        """
        return self.gap_integrals(np.eye(self.nodes.shape[1])[None]).sum(1)

    @cached_property
    def _to_curvatures(self) -> np.ndarray:
        """(paths, nodes, nodes). The ends have no curvature, and at an inner node the two cubics have one slope.

        With gaps a and b beside it: a c₋ + 2 (a + b) c + b c₊ = 6 ((y₊ - y) / b - (y - y₋) / a).
        """
        n_paths, n_nodes = self.nodes.shape
        inner = np.arange(1, n_nodes - 1)
        left = self.widths[:, :-1]
        right = self.widths[:, 1:]
        of_curvatures = np.tile(np.eye(n_nodes), (n_paths, 1, 1))
        of_curvatures[:, inner, inner - 1] = left
        of_curvatures[:, inner, inner] = 2 * (left + right)
        of_curvatures[:, inner, inner + 1] = right
        of_values = np.zeros_like(of_curvatures)
        of_values[:, inner, inner - 1] = 6 / left
        of_values[:, inner, inner] = -6 / left - 6 / right
        of_values[:, inner, inner + 1] = 6 / right
        return np.linalg.solve(of_curvatures, of_values)


def sum_of_ends(by_node: np.ndarray) -> np.ndarray:
    """By path and gap, from an array by path and node."""
    return by_node[:, 1:] + by_node[:, :-1]
