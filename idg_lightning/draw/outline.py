"""The tree as rows of an outline: a sentence at a time, whole or folded to the phrases that matter."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from idg_lightning.draw.view import View

SHOWN_WHOLE_UP_TO = 7
"""In words."""
MOST_WORDS = 5
MOST_INTERACTIONS = 2
LEAST_SHARE = 0.25
"""Of the sentence's strongest word. A word's push, or a phrase's interaction, matters from here."""
LONGEST_GLANCE = 6
"""In words: a phrase that is taken in at once."""


class Row(NamedTuple):
    node: int
    depth: int


class Outline:
    def __init__(self, view: View) -> None:
        self.view = view
        self.tree = view.tree

    @cached_property
    def sentences(self) -> list[int]:
        """The root's children; in a text of one sentence, the root."""
        children = [node for node, parent in enumerate(self.tree.parents) if parent == 0]
        starts = {start for start, _ in self.view.text.sentences()}
        meets_one = any(self.tree.spans[child][0] in starts for child in children[1:])
        return children if meets_one and len(children) < self.tree.n_words else [0]

    @cached_property
    def chosen(self) -> int:
        """The sentence of the first highlight, unless that hardly matters beside the strongest word."""
        sizes = [abs(push) for push in self.view.word_pushes]
        strongest = sizes.index(max(sizes))
        for start, end in self.view.highlights[:1]:
            if max(sizes[start:end]) > LEAST_SHARE * sizes[strongest]:
                strongest = start
        return next(node for node in self.sentences if strongest < self.tree.spans[node][1])

    def whole(self, top: int) -> list[Row]:
        return self._rows(self.under(top))

    def folded(self, top: int) -> list[Row]:
        """`top`, its strong words and interactions, and the phrases in which these meet."""
        nodes = self.under(top)
        if self._length(top) <= SHOWN_WHOLE_UP_TO:
            return self._rows(nodes)
        shown = {top, *self._strong(nodes)}
        branches: Counter[int] = Counter()  # how many of a node's children hold something that is shown
        for node in reversed(nodes[1:]):
            if branches[node] > 1:
                shown.add(node)
            if node in shown or branches[node]:
                branches[self.tree.parents[node]] += 1
        return self._rows(sorted(shown))

    def under(self, top: int) -> range:
        """A node and all inside it. They follow each other, since nodes go by their first word."""
        _, end = self.tree.spans[top]
        return range(top, bisect_left(self.tree.spans, end, key=lambda span: span[0]))

    def _strong(self, nodes: range) -> list[int]:
        view = self.view
        parents = self.tree.parents
        sizes = {}
        for node in nodes:
            if self._length(node) == 1:
                word, _ = self.tree.spans[node]
                sizes[node] = max(abs(view.pushes[node]), abs(view.word_pushes[word]))
        least = LEAST_SHARE * max(sizes.values())
        strong = _largest(sizes, least, MOST_WORDS)
        strong += [parents[word] for word in strong[:1] if self._length(parents[word]) <= LONGEST_GLANCE]
        if view.interactions is not None:
            measured = [node for node in nodes if node not in view.estimated and self._length(node) <= LONGEST_GLANCE]
            phrases = _largest({node: abs(view.interactions[node]) for node in measured}, least, MOST_INTERACTIONS)
            strong += phrases + [node for node in nodes if parents[node] in phrases]
        return strong

    def _length(self, node: int) -> int:
        start, end = self.tree.spans[node]
        return end - start

    def _rows(self, nodes: Iterable[int]) -> list[Row]:
        rows = []
        open_ends: list[int] = []
        for node in nodes:
            start, end = self.tree.spans[node]
            while open_ends and open_ends[-1] <= start:
                open_ends.pop()
            rows.append(Row(node, len(open_ends)))
            open_ends.append(end)
        return rows


def next_depths(rows: Sequence[Row]) -> list[int]:
    """The depth of the row after each one, and 0 after the last."""
    return [row.depth for row in rows[1:]] + [0]


def _largest(sizes: dict[int, float], least: float, count: int) -> list[int]:
    return sorted((node for node, size in sizes.items() if size > least), key=lambda node: -sizes[node])[:count]
