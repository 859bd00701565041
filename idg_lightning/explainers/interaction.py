"""Phrases' effects, and what each adds beyond its parts, within a budget of passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.explainers.base import Attribution, sum_up_tree
from idg_lightning.explainers.options import MaskMethod
from idg_lightning.scoring.budget import Budget, only
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.effects import along_order, in_context, rescaled, strongest_first
from idg_lightning.scoring.masks import Search, in_lockstep
from idg_lightning.scoring.relevance import RELEVANCE_PASSES, has_relevance, word_relevance
from idg_lightning.text.tree import Tree

# The most of the budget that each stage may take. What they leave goes to walking the words' order.
CONTEXT_SHARE = 0.4
TREE_SHARE = 0.4
WORDS_FIRST_SHARE = 0.3
"""Of the tree's share, for single words before any phrase."""

# Chosen on HateXplain's validation posts, under all three removals.
WALKS = 6
WALK_WEIGHT = 0.5
"""Of each walk, where the first estimate has 1."""


@dataclass(kw_only=True)
class Interaction(MaskMethod):
    """A node scores its effect on the output when kept alone, and its interaction is that less its children's.

    The word scores mix in, by the share `context`, effects of removing words from the text. The tree does not: words
    that count only together interact with opposite signs in the two views, and would cancel.
    """

    hierarchical = True
    removal: str = "delete"
    context: float = 0.5
    passes: int = 60

    def settings(self, backend: Backend) -> dict[str, Any]:
        return {**super().settings(backend), "guide": "relevance" if has_relevance(backend) else "descent"}

    def attribute(self, backend: Backend, cases: Sequence[Case], trees: Sequence[Tree]) -> list[Attribution]:
        removal = self.removal_for(backend)
        searches = []
        for case, tree, relevance in zip(cases, trees, word_relevance(backend, cases, self.output), strict=True):
            budget = Budget(case.encoded, removal, self.passes * case.budget_share)
            budget.spent = 0 if relevance is None else RELEVANCE_PASSES
            searches.append(self._search(tree, case.encoded.has_token, relevance, budget))
        return in_lockstep(backend, cases, searches, removal, self.output)

    def _search(
        self, tree: Tree, has_token: np.ndarray, relevance: np.ndarray | None, budget: Budget
    ) -> Search[Attribution]:
        n_words = tree.n_words
        with_nothing, whole = yield budget.buy([only(0, 0, n_words), only(0, n_words, n_words)])
        passes = budget.left
        removed = yield from in_context(relevance, n_words, whole, budget, CONTEXT_SHARE * passes)
        guide = removed if relevance is None else relevance

        outputs = yield from _nodes_alone(tree, guide, budget, TREE_SHARE * passes)
        outputs[0] = whole
        estimated = np.ones(len(tree.spans), bool)
        estimated[list(outputs)] = False
        scores = np.zeros(len(tree.spans))
        scores[list(outputs)] = np.array(list(outputs.values())) - with_nothing
        scores = _with_estimates(tree, scores, estimated, guide)

        words = self._mix(scores[tree.leaves], removed)
        if relevance is not None:
            words = (words + rescaled(relevance, words)) / 2
        words = yield from self._walk(words, budget)
        return Attribution(
            scores,
            tree.beyond_children(scores),
            words=words * has_token,
            estimated=estimated,
            model_calls=ceil(budget.spent),
        )

    def _walk(self, words: np.ndarray, budget: Budget) -> Search[np.ndarray]:
        """Average in the words' effects along their own order, which shows what one word hides of another."""
        weight = 1.0
        for _ in range(WALKS):
            if effects := (yield from along_order(words, budget)):
                words = (weight * words + WALK_WEIGHT * self._mix(*effects)) / (weight + WALK_WEIGHT)
                weight += WALK_WEIGHT
        return words

    def _mix(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        return (1 - self.context) * added + self.context * removed


def _nodes_alone(tree: Tree, guide: np.ndarray, budget: Budget, passes: float) -> Search[dict[int, float]]:
    """The output with each node alone, as far as `passes` go: words, then the phrases that join strong parts."""
    limit = budget.spent + passes

    def buy(nodes: list[int], at_most: float) -> tuple[list[int], np.ndarray]:
        masks = budget.buy((only(*tree.spans[node], tree.n_words) for node in nodes), at_most)
        return nodes[: len(masks)], masks

    words, word_masks = buy([tree.leaves[word] for word in strongest_first(guide)], WORDS_FIRST_SHARE * passes)
    phrases, phrase_masks = buy(list(_likeliest_to_interact(tree, guide)), limit - budget.spent)
    outputs = yield np.vstack([word_masks, phrase_masks])
    return dict(zip(words + phrases, outputs, strict=True))


def _likeliest_to_interact(tree: Tree, guide: np.ndarray) -> Iterator[int]:
    """Each phrase with its children. An interaction takes two, so a phrase ranks by its second strongest child."""
    children: dict[int, list[int]] = {}
    strongest = np.zeros(len(tree.spans))  # by node, the largest size of a word in it
    strongest[tree.leaves] = np.abs(guide)
    for node in reversed(range(1, len(tree.spans))):
        parent = tree.parents[node]
        children.setdefault(parent, []).append(node)
        strongest[parent] = max(strongest[parent], strongest[node])
    for own in children.values():
        own.sort(key=lambda child: -strongest[child])
    for phrase in sorted(children, key=lambda phrase: -strongest[children[phrase][1]]):
        yield phrase
        yield from children[phrase]


def _with_estimates(tree: Tree, scores: np.ndarray, estimated: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """A word that was not measured follows the guide. Such a phrase has an equal share of the interaction that is
    left over under the nearest measured phrase."""
    if not estimated.any():
        return scores
    leaves = np.array(tree.leaves)
    measured_words = ~estimated[leaves]
    known = scores.copy()
    known[leaves] = np.where(measured_words, scores[leaves], rescaled(guide, scores[leaves], measured_words))

    is_phrase = np.ones(len(scores), bool)
    is_phrase[leaves] = False
    owners = np.arange(len(scores))  # each node itself if it was measured, or else its parent's owner
    left_over = known * (is_phrase & ~estimated)
    for node in range(1, len(scores)):
        if is_phrase[node] and estimated[node]:
            owners[node] = owners[tree.parents[node]]
        else:
            left_over[owners[tree.parents[node]]] -= known[node]
    sharers = np.bincount(owners, minlength=len(scores))
    own_parts = np.where(is_phrase, left_over[owners] / sharers[owners], known)
    return sum_up_tree(own_parts, tree)
