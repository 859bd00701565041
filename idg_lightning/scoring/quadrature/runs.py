"""What the model gave at the nodes of some paths, in the order in which they ran."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from idg_lightning.scoring.quadrature.estimate import Noise
from idg_lightning.scoring.quadrature.samples import Samples

SPLINE_ENTRIES = 2**22
"""The most in one `Samples`. Each path's spline takes the square of its nodes."""


@dataclass
class Runs:
    """A run is one pass forward and back. Every array is by path and run, and a node may have run in two precisions."""

    nodes: np.ndarray
    exact: np.ndarray
    """Whether it ran in fp32."""
    outputs: np.ndarray
    slopes: np.ndarray
    """By word too, and so are the sizes."""
    sizes: np.ndarray

    @classmethod
    def blank(cls, paths_and_words: tuple[int, ...], n_runs: int) -> Runs:
        n_paths, n_words = paths_and_words
        by_run = n_paths, n_runs
        by_word = n_paths, n_runs, n_words
        return cls(np.zeros(by_run), np.zeros(by_run, bool), np.zeros(by_run), np.zeros(by_word), np.zeros(by_word))

    def put(self, paths: np.ndarray, theirs: Runs) -> None:
        for field in fields(self):
            getattr(self, field.name)[paths] = getattr(theirs, field.name)

    def take(self, paths: np.ndarray) -> Runs:
        return Runs(*(getattr(self, field.name)[paths] for field in fields(self)))

    def followed_by(self, later: Runs) -> Runs:
        return Runs(*(np.hstack([getattr(self, field.name), getattr(later, field.name)]) for field in fields(self)))

    def samples(
        self, noise: Noise, fixed_weights: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Samples]]:
        """For sets of paths with equally many distinct nodes: those paths, the run that counts at each node
        (paths, nodes), and the samples. Of two runs at one node, that in fp32 counts."""
        order = np.lexsort((self.exact, self.nodes))  # by node, and fp32 last
        nodes = np.take_along_axis(self.nodes, order, 1)
        is_first = np.diff(nodes, prepend=-np.inf) > 0
        is_last = np.diff(nodes, append=np.inf) > 0
        for count, paths in _alike(is_last.sum(1)):
            first_runs = order[paths][is_first[paths]].reshape(-1, count)
            last_runs = order[paths][is_last[paths]].reshape(-1, count)
            first = paths[:, None], first_runs
            last = paths[:, None], last_runs
            rounded_outputs = np.where(self.exact[first], np.nan, self.outputs[first])
            exact_outputs = np.where(self.exact[last], self.outputs[last], np.nan)
            outputs = np.dstack([rounded_outputs, exact_outputs])
            samples = Samples(self.nodes[last], outputs, self.slopes[last], self.sizes[last], noise, fixed_weights)
            yield paths, last_runs, samples


def _alike(n_nodes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """A number of nodes, and paths that have it."""
    for count in np.unique(n_nodes).tolist():
        paths = np.flatnonzero(n_nodes == count)
        size = max(SPLINE_ENTRIES // count**2, 1)
        for start in range(0, len(paths), size):
            yield count, paths[start : start + size]
