"""Phrases' effects, and what each adds beyond its parts, within a budget of passes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.backends.tokens import padded_rows
from idg_lightning.explainers.base import Attribution, sum_up_tree
from idg_lightning.explainers.options import MaskMethod
from idg_lightning.scoring.budget import Budget, only
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.effects import in_context, strongest_first, unit_of
from idg_lightning.scoring.halves import unexplained_effects
from idg_lightning.scoring.masks import in_lockstep, masked_outputs
from idg_lightning.scoring.relevance import RELEVANCE_PASSES, has_relevance, word_relevance
from idg_lightning.scoring.searches import Measure, Search
from idg_lightning.scoring.walks import walk
from idg_lightning.text.tree import Tree

# The most of the budget that each stage may take. What they leave goes to walking the words' order.
CONTEXT_SHARE = 0.4
TREE_SHARE = 0.5
WORDS_FIRST_SHARE = 0.3
"""Of the tree's share, for single words before any phrase."""

FEWEST_PASSES = RELEVANCE_PASSES + 3
"""The whole text and the empty one always run."""

# Chosen on HateXplain's validation posts, under all three removals.
WALKS = 6
WALK_WEIGHT = 0.5
"""Of each walk, where the first estimate has 1."""
CORRECTION_WEIGHT = 0.3
"""Of what the padded halves show the word scores to miss."""


@dataclass(kw_only=True)
class Interaction(MaskMethod):
    """A node scores its effect on the output when kept alone, and its interaction is that less its children's.

    The word scores mix in, by the share `context`, effects of removing words from the text. The tree does not: words
    that count only together interact with opposite signs in the two views, and would cancel.

    Deleting words also shortens the text. So the share `padded` of the passes corrects the word scores on texts that
    keep their length, with pad tokens in the words' places.
    """

    hierarchical = True
    removal: str = "delete"
    context: float = 0.5
    passes: int = 60
    padded: float = 0.23

    def settings(self, backend: Backend) -> dict[str, Any]:
        guide = "relevance" if has_relevance(backend) else "descent"
        return {**super().settings(backend), "padded": self._padded_share(backend), "guide": guide}

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        removal = self.removal_for(backend)
        padded = self._padded_share(backend)
        budgets = []
        searches = []
        for case, tree, relevance in zip(cases, trees, word_relevance(backend, cases, self.output), strict=True):
            spent = 0 if relevance is None else RELEVANCE_PASSES
            passes = max((1 - padded) * self.passes * case.budget_share, FEWEST_PASSES)
            budgets.append(Budget(case.encoded, removal, passes, spent))
            searches.append(self._search(tree, relevance, budgets[-1]))
        attributions = in_lockstep(backend, cases, searches, removal, self.output)

        measure = partial(masked_outputs, backend, cases, output=self.output)
        n_words = [tree.n_words for tree in trees]
        words = padded_rows([one.word_scores(tree) for one, tree in zip(attributions, trees, strict=True)])
        words = self._walk(words, n_words, budgets, partial(measure, removal=removal))
        if padded:
            budgets = [
                Budget(case.encoded, "pad", self.passes * case.budget_share, budget.spent)
                for case, budget in zip(cases, budgets, strict=True)
            ]
            words += CORRECTION_WEIGHT * unexplained_effects(words, n_words, budgets, partial(measure, removal="pad"))
        for case, attribution, own_words, budget in zip(cases, attributions, words, budgets, strict=True):
            attribution.words = own_words[: case.encoded.n_seen] * case.encoded.has_token
            attribution.model_calls = ceil(budget.spent)
        return attributions

    def _padded_share(self, backend: Backend) -> float:
        return self.padded if "pad" in backend.removals else 0.0

    def _search(self, tree: Tree, relevance: np.ndarray | None, budget: Budget) -> Search[Attribution]:
        n_words = tree.n_words
        with_nothing, whole = yield budget.buy(only([(0, 0), (0, n_words)], n_words))
        passes = budget.left
        removed = yield from in_context(relevance, n_words, whole, budget, CONTEXT_SHARE * passes)
        guide = removed if relevance is None else relevance

        measured = yield from _nodes_alone(tree, guide, with_nothing, budget, TREE_SHARE * passes)
        measured[0] = whole - with_nothing
        estimated = np.array([node not in measured for node in range(len(tree.spans))])
        scores = _with_estimates(tree, measured, guide)

        words = self._mix(scores[tree.leaves], removed)
        if relevance is not None:
            words = (words + relevance * unit_of(relevance, words)) / 2
        return Attribution(scores, tree.beyond_children(scores), words=words, estimated=estimated)

    def _walk(self, words: np.ndarray, n_words: list[int], budgets: list[Budget], measure: Measure) -> np.ndarray:
        """Average in the words' effects along their own order, which shows what one word hides of another."""
        weights = np.ones((len(words), 1))
        for _ in range(WALKS):
            effects, has_walked = walk(words, n_words, budgets, measure)
            new_weights = WALK_WEIGHT * has_walked[:, None]
            words = (weights * words + new_weights * self._mix(*effects)) / (weights + new_weights)
            weights += new_weights
        return words

    def _mix(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        return (1 - self.context) * added + self.context * removed


def _nodes_alone(
    tree: Tree, guide: np.ndarray, with_nothing: float, budget: Budget, passes: float
) -> Search[dict[int, float]]:
    """Each node's effect alone, as far as `passes` go: words, then the phrases that join strong parts."""
    limit = budget.spent + passes

    def measure(nodes: list[int], at_most: float) -> Search[dict[int, float]]:
        spans = [tree.spans[node] for node in nodes[: budget.most_masks]]
        outputs = yield budget.buy(only(spans, tree.n_words), at_most)
        return dict(zip(nodes, (outputs - with_nothing).tolist(), strict=False))

    words = yield from measure([tree.leaves[word] for word in strongest_first(guide)], WORDS_FIRST_SHARE * passes)
    # Words that hide each other matter alone, and not in context.
    strengths = np.abs(guide) + np.abs([words.get(leaf, 0.0) for leaf in tree.leaves])
    likeliest = [node for node in _likeliest_to_interact(tree, strengths) if node not in words]
    phrases = yield from measure(likeliest, limit - budget.spent)
    return words | phrases


def _likeliest_to_interact(tree: Tree, strengths: np.ndarray) -> list[int]:
    """Each phrase with its children. An interaction takes two, so a phrase ranks by its second strongest child."""
    children: dict[int, list[int]] = {}
    of_leaves = dict(zip(tree.leaves, strengths.tolist(), strict=True))
    strongest = [of_leaves.get(node, 0.0) for node in range(len(tree.spans))]  # the largest size of a word in it
    for node in reversed(range(1, len(tree.spans))):
        parent = tree.parents[node]
        children.setdefault(parent, []).append(node)
        strongest[parent] = max(strongest[parent], strongest[node])
    for own in children.values():
        own.sort(key=strongest.__getitem__, reverse=True)
    nodes = []
    for phrase in sorted(children, key=lambda phrase: -strongest[children[phrase][1]]):
        nodes += [phrase, *children[phrase]]
    return list(dict.fromkeys(nodes))


def _with_estimates(tree: Tree, measured: dict[int, float], guide: np.ndarray) -> np.ndarray:
    """Every node's score. A word that was not measured follows the guide.

    A phrase that was not measured shares the interaction of the nearest measured one above it, its owner. Below,
    "a b c" is 4 more than its words, so it and "b c" add 2 each.

    >>> _with_estimates(Tree.over(3, [(1, 3)]), {0: 7.0, 1: 1.0, 3: 1.0, 4: 1.0}, np.zeros(3)).tolist()
    [7.0, 1.0, 4.0, 1.0, 1.0]
    """
    if len(measured) == len(tree.spans):
        return np.array([measured[node] for node in range(len(measured))])
    measured_words = [word for word, leaf in enumerate(tree.leaves) if leaf in measured]
    word_effects = np.array([measured[tree.leaves[word]] for word in measured_words])
    guesses = guide * unit_of(guide[measured_words], word_effects)
    known = dict(zip(tree.leaves, guesses, strict=True)) | measured

    owners = np.arange(len(tree.spans))
    beyond_known_parts = np.array([known.get(node, 0.0) for node in range(len(owners))])
    for node, parent in enumerate(tree.parents[1:], 1):
        if node in known:
            beyond_known_parts[owners[parent]] -= known[node]
        else:
            owners[node] = owners[parent]
    n_sharing = np.bincount(owners, minlength=len(owners))
    return sum_up_tree(beyond_known_parts[owners] / n_sharing[owners], tree)
