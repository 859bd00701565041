"""What a method takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar
from zlib import crc32

import numpy as np

from idg_lightning.scoring.scorer import Case, Scorer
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

    def word_scores(self, tree: Tree) -> np.ndarray:
        return self.scores[tree.leaves] if self.words is None else self.words

    @classmethod
    def of_words(cls, word_scores: np.ndarray, tree: Tree, **details: Any) -> "Attribution":
        """For a method that scores words alone: a phrase scores their sum."""
        prefix, (starts, ends) = np.r_[0, np.cumsum(word_scores)], np.array(tree.spans).T
        scores = prefix[ends] - prefix[starts]
        scores[tree.leaves] = word_scores
        return cls(scores, **details)


@dataclass(kw_only=True)
class Method(ABC):
    """A dataclass whose fields are its settings."""

    hierarchical: ClassVar[bool] = False
    """Whether it scores phrases in their own right, and so has high-order metrics."""

    def settings(self, scorer: Scorer) -> dict[str, Any]:
        """All that decides the scores, with each `auto` resolved. Raises if this model cannot serve."""
        return {"class": type(self).__name__, **asdict(self), "hierarchical": self.hierarchical}

    @abstractmethod
    def attribute(self, scorer: Scorer, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]: ...


def seed_for(case: Case, seed: int) -> int:
    """From the text, so that a post's result does not depend on its batch, its rank or a restart."""
    return crc32(f"{seed} {case.encoded.text.string}".encode())
