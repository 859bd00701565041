"""What a method takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any, ClassVar
from zlib import crc32

import numpy as np
import torch

from idg_lightning.backends.base import Backend
from idg_lightning.errors import UserError
from idg_lightning.scoring.case import Case
from idg_lightning.text.tree import Tree


@dataclass
class Attribution:
    """Arrays over the nodes of the tree."""

    scores: np.ndarray
    interactions: np.ndarray | None = None
    values: np.ndarray | None = None
    """The size of each score, unless given."""
    words: np.ndarray | None = None
    """The word scores, if they are not the leaves' scores."""
    converged: bool = True
    error: float | None = None
    model_calls: int | None = None
    pushes: np.ndarray | None = None
    """Each node's net push on the output, in the output's units, if the scores are something else."""
    total: float | None = None
    """The sum that `values` are shares of, if they are shares."""
    estimated: np.ndarray | None = None
    """True for the nodes that a method which measures them had no budget left for."""

    def word_scores(self, tree: Tree) -> np.ndarray:
        return self.scores[tree.leaves] if self.words is None else self.words

    def is_finite(self, tree: Tree) -> bool:
        return bool(np.isfinite(np.concatenate([self.scores, self.word_scores(tree), [self.error or 0]])).all())

    @classmethod
    def of_words(cls, word_scores: Sequence[float] | np.ndarray, tree: Tree, **details: Any) -> Attribution:
        """For a method that scores words alone: a phrase scores their sum."""
        if np.shape(word_scores) != (tree.n_words,):
            raise UserError(f"A method gave {np.size(word_scores)} scores for {tree.n_words} words. Give one a word.")
        return cls(sum_by_node(np.asarray(word_scores, float), tree), **details)


@dataclass(kw_only=True)
class Method(ABC):
    """A dataclass whose fields are its settings."""

    hierarchical: ClassVar[bool] = False
    """Whether it scores phrases in their own right, and so has high-order metrics."""
    by_window: ClassVar[bool] = True
    """Whether it is given a long text's windows one at a time, or else the whole text."""

    @property
    def keeps_more(self) -> bool:
        """Whether it keeps more of the work that it shares than the other methods would, and so must run first."""
        return False

    def settings(self, backend: Backend) -> dict[str, Any]:
        """All that decides the scores, with each `auto` resolved. Raises if this model cannot serve."""
        return {"class": type(self).__name__, **asdict(self), "hierarchical": self.hierarchical}

    @abstractmethod
    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]: ...


def sum_by_node(by_word: np.ndarray, tree: Tree) -> np.ndarray:
    """Each node's sum over its words, as a difference of two prefix sums."""
    prefix_sums = np.concatenate([[0], np.cumsum(by_word)])
    starts, ends = tree.bounds
    sums = prefix_sums[ends] - prefix_sums[starts]
    sums[tree.leaves] = by_word  # without the rounding of a difference
    return sums


def sum_up_tree(own: np.ndarray, tree: Tree) -> np.ndarray:
    """For each node, the sum over itself and all that is under it."""
    sums = own.tolist()
    for node in reversed(range(1, len(sums))):  # children come after their parents
        sums[tree.parents[node]] += sums[node]
    return np.array(sums)


def seed_for(case: Case, seed: int) -> int:
    """From the text, so that a post's result does not depend on its batch, its rank or a restart."""
    return crc32(f"{seed} {case.encoded.text.string}".encode())


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Captum draws from the global generators, which are the caller's."""
    numpy_state = np.random.get_state()
    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            np.random.seed(seed)
            yield
    finally:
        np.random.set_state(numpy_state)
