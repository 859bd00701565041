"""One attribution for a long text, from those of its windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from idg_lightning.backends.encoding import Window
from idg_lightning.explainers.base import Attribution, sum_up_tree
from idg_lightning.text.tree import Tree


class WindowResult(NamedTuple):
    window: Window
    tree: Tree
    """Over the window's words."""
    attribution: Attribution


def join_windows(tree: Tree, results: Sequence[WindowResult]) -> Attribution:
    """Each node takes what it adds to its children from the window in which its middle lies most centrally.

    Those parts are summed up the whole tree again. A phrase that does not fit that window is the sum of its children.
    """
    first = results[0].attribution
    node_of_span = {span: node for node, span in enumerate(tree.spans)}
    own_parts = {name: np.zeros(len(tree.spans)) for name in ("scores", "values", "pushes")}
    words = np.zeros(tree.n_words)
    estimated = np.ones(len(tree.spans), bool)
    for window, window_tree, attribution in results:
        offset = window.words[0]
        own_start, own_end = window.own_words
        words[own_start:own_end] = attribution.word_scores(window_tree)[own_start - offset : own_end - offset]
        nodes = {}  # the whole tree's node for each of the window's that it owns
        for node, (start, end) in enumerate(window_tree.spans):
            span = start + offset, end + offset
            if span in node_of_span and own_start <= (span[0] + span[1] - 1) // 2 < own_end:
                nodes[node] = node_of_span[span]
        if attribution.estimated is not None:
            estimated[list(nodes.values())] = attribution.estimated[list(nodes)]
        for name, parts in own_parts.items():
            if (numbers := getattr(attribution, name)) is not None:
                unit = (attribution.total or 1) if name == "values" else 1
                parts[list(nodes.values())] = _beyond_children(window_tree, numbers)[list(nodes)] * unit

    errors = [result.attribution.error for result in results if result.attribution.error is not None]
    joined = Attribution(
        sum_up_tree(own_parts["scores"], tree),
        words=None if first.words is None else words,
        converged=all(result.attribution.converged for result in results),
        error=max(errors, default=None),
        model_calls=sum(result.attribution.model_calls or 0 for result in results),
        estimated=None if first.estimated is None else estimated,
    )
    if first.interactions is not None:
        joined.interactions = tree.beyond_children(joined.scores)
    if first.total is not None:  # IDG's values are shares, now of the whole text
        values = sum_up_tree(own_parts["values"].clip(min=0), tree)
        joined.total = values[0]
        joined.values = values / (values[0] or 1)
        joined.pushes = sum_up_tree(own_parts["pushes"], tree)
        joined.scores = joined.values * np.sign(joined.pushes)
    return joined


def _beyond_children(tree: Tree, numbers: np.ndarray) -> np.ndarray:
    """A word keeps its own number."""
    parts = tree.beyond_children(numbers)
    parts[tree.leaves] = numbers[tree.leaves]
    return parts
