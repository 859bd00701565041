"""The same string with other words: some joined, or some left out. What was said by word is carried over."""

from collections.abc import Iterable, Sequence

import numpy as np

from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span, Text

LEFT_OUT = -1


def new_places(old: Text, new: Text) -> np.ndarray:
    """For each word of `old`, the word of `new` that holds it, or `LEFT_OUT`."""
    old_starts, old_ends = np.array(old.spans).T
    new_starts, new_ends = np.array(new.spans).T
    places = np.searchsorted(new_starts, old_starts, "right") - 1
    return np.where((places >= 0) & (old_ends <= new_ends[places]), places, LEFT_OUT)


def reword_marks(marks: Sequence[float], old: Text, new: Text) -> tuple[float, ...]:
    """A joined word takes the highest mark of its parts."""
    places = new_places(old, new)
    kept = places != LEFT_OUT
    new_marks = np.zeros(len(new))
    np.maximum.at(new_marks, places[kept], np.array(marks)[kept])
    return tuple(new_marks.tolist())


def reword_spans(spans: Iterable[Span], old: Text, new: Text) -> dict[Span, Span]:
    """The new place of each phrase that still starts and ends between words."""
    starts = {start: word for word, (start, _) in enumerate(new.spans)}
    ends = {end: word + 1 for word, (_, end) in enumerate(new.spans)}
    moved = {}
    for first, last in spans:
        start = old.spans[first][0]
        end = old.spans[last - 1][1]
        if start in starts and end in ends:
            moved[first, last] = starts[start], ends[end]
    return moved


def reword_tree(tree: Tree, old: Text, new: Text) -> Tree:
    return tree if old == new else Tree.over(len(new), reword_spans(tree.spans, old, new).values())
