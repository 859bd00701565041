"""A tree as a set of nested word spans. Nothing here recurses, so depth is no limit."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from idg_lightning.errors import UserError
from idg_lightning.text.words import Span


@dataclass(frozen=True)
class Tree:
    """Every node once, root first and parents before children. A node is an index into `spans`."""

    spans: tuple[Span, ...]
    parents: tuple[int, ...]

    @classmethod
    def over(cls, n_words: int, phrases: Iterable[Span] = ()) -> "Tree":
        """Add the words and one root to `phrases`. A unary chain becomes one node.

        >>> Tree.over(3, [(1, 3), (1, 3)]).spans
        ((0, 3), (0, 1), (1, 3), (1, 2), (2, 3))
        """
        members = {(0, n_words), *((i, i + 1) for i in range(n_words)), *((a, b) for a, b in phrases)}
        spans = sorted(members, key=lambda span: (span[0], -span[1]))
        parents: list[int] = []
        ancestors: list[int] = []
        for node, (start, end) in enumerate(spans):
            while ancestors and spans[ancestors[-1]][1] <= start:
                ancestors.pop()
            if not 0 <= start < end <= (spans[ancestors[-1]][1] if ancestors else n_words):
                raise UserError(f"The phrase {start}:{end} crosses another or leaves the text. Nest phrases.")
            parents.append(ancestors[-1] if ancestors else -1)
            ancestors.append(node)
        return cls(tuple(spans), tuple(parents))

    @property
    def n_words(self) -> int:
        return self.spans[0][1]

    @cached_property
    def leaves(self) -> list[int]:
        """The node of each word."""
        return [node for node, (start, end) in enumerate(self.spans) if end - start == 1]

    @cached_property
    def heights(self) -> list[int]:
        """1 for a word, and one more than its highest child for a phrase."""
        heights = [1] * len(self.spans)
        for node in range(len(self.spans) - 1, 0, -1):
            parent = self.parents[node]
            heights[parent] = max(heights[parent], heights[node] + 1)
        return heights

    def levels(self) -> list[list[int]]:
        """The depth-balanced tree, words first: a node sits at its height and repeats up to its parent.

        >>> tree = Tree.over(3, [(1, 3)])
        >>> [[tree.spans[node] for node in level] for level in tree.levels()]
        [[(0, 1), (1, 2), (2, 3)], [(0, 1), (1, 3)], [(0, 3)]]
        """
        levels: list[list[int]] = [[] for _ in range(self.heights[0])]
        for node, parent in enumerate(self.parents):
            top = self.heights[parent] - 1 if node else self.heights[0]
            for level in levels[self.heights[node] - 1 : top]:
                level.append(node)
        return levels

    def beyond_children(self, scores: np.ndarray) -> np.ndarray:
        """Each phrase's score less the sum of its children's, and 0 for each word."""
        surplus = scores - np.bincount(self.parents[1:], scores[1:], len(scores))
        surplus[self.leaves] = 0
        return surplus

    def first(self, n_words: int) -> "Tree":
        """The tree over the first words alone."""
        return Tree.over(n_words, ((a, min(b, n_words)) for a, b in self.spans if a < n_words))
