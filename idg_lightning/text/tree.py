"""A tree as a set of nested word spans. Nothing here recurses, so depth is no limit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import itemgetter

import numpy as np

from idg_lightning.errors import UserError
from idg_lightning.text.words import Span

NO_PARENT = -1


@dataclass(frozen=True)
class Tree:
    """Every node once, root first and parents before children. A node is an index into `spans`."""

    spans: tuple[Span, ...]
    parents: tuple[int, ...]

    @classmethod
    def over(cls, n_words: int, phrases: Iterable[Span] = ()) -> Tree:
        """Add the words and one root to `phrases`. A unary chain becomes one node.

        >>> Tree.over(3, [(1, 3), (1, 3)]).spans
        ((0, 3), (0, 1), (1, 3), (1, 2), (2, 3))
        """
        members = {(0, n_words), *pairwise(range(n_words + 1))}
        members.update([(start, end) for start, end in phrases])
        spans = sorted(members, reverse=True)
        spans.sort(key=itemgetter(0))  # by start, the longer first
        return cls(tuple(spans), _parents(spans, n_words))

    @property
    def n_words(self) -> int:
        return self.spans[0][1]

    @cached_property
    def leaves(self) -> list[int]:
        """The node of each word."""
        return [node for node, (start, end) in enumerate(self.spans) if end - start == 1]

    @cached_property
    def bounds(self) -> np.ndarray:
        """The nodes' starts, and then their ends (2, nodes)."""
        return np.array(list(zip(*self.spans, strict=True)))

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
            lowest = self.heights[node]
            highest = lowest if parent == NO_PARENT else self.heights[parent] - 1
            for level in levels[lowest - 1 : highest]:
                level.append(node)
        return levels

    def beyond_children(self, scores: np.ndarray) -> np.ndarray:
        """Each phrase's score less the sum of its children's, and 0 for each word."""
        children_sums = np.bincount(self.parents[1:], weights=scores[1:], minlength=len(scores))
        surplus = scores - children_sums
        surplus[self.leaves] = 0
        return surplus

    def part(self, start: int, end: int) -> Tree:
        """The tree over these words alone. A phrase that reaches past them is cut short."""
        inside = [(max(a, start) - start, min(b, end) - start) for a, b in self.spans if a < end and start < b]
        return Tree.over(end - start, inside)

    @classmethod
    def join(cls, trees: Sequence[Tree]) -> Tree:
        """One root over the trees of texts that follow each other."""
        if len(trees) == 1:
            return trees[0]
        phrases = []
        n_words = 0
        for tree in trees:
            phrases += [(start + n_words, end + n_words) for start, end in tree.spans]
            n_words += tree.n_words
        return cls.over(n_words, phrases)


def _parents(spans: list[Span], n_words: int) -> tuple[int, ...]:
    """Each span's parent is the last one before it that has not ended where it starts."""
    parents = []
    ancestors: list[int] = []
    for node, (start, end) in enumerate(spans):
        while ancestors and spans[ancestors[-1]][1] <= start:
            ancestors.pop()
        parent = ancestors[-1] if ancestors else NO_PARENT
        parent_end = spans[parent][1] if ancestors else n_words
        if not 0 <= start < end <= parent_end:
            raise UserError(f"The phrase {start}:{end} crosses another or leaves the text. Nest phrases.")
        parents.append(parent)
        ancestors.append(node)
    return tuple(parents)
