"""The fewest words whose deletion takes a margin below zero, found within a budget of passes."""

import numpy as np
import torch

from idg_lightning.scoring.budget import Budget, each_alone
from idg_lightning.scoring.effects import in_context, ranks
from idg_lightning.scoring.searches import Search

# The passes for measuring a guide, where none is given.
PASSES_IN_CONTEXT = 20
PASSES_ALONE = 12

SINGLE_WORDS = 20
"""The most words that are each deleted alone."""
PATH_STEPS = 12
"""The most points at which the guide's order is tried."""
LONG_DELETION = 12
"""One of more words is first cut down in up to `MOST_PARTS` parts."""
MOST_PARTS = 8
MASKS_A_ROUND = 6
PARENTS = 12
"""How many of the most promising deletions so far are varied."""
MOVABLE_WORDS = 16
"""A variation adds or restores one of this many words, or does both."""

# A Gaussian process over deletions: an effect for each word, and what is left, which similar deletions share.
LOCAL_SHARE = 1.0
LOCAL_WORDS = 3.0
NOISE = 1e-3


def fewest_deleted(guide: np.ndarray | None, n_words: int, budget: Budget) -> Search[np.ndarray | None]:
    """The words to keep, or None. `guide` says how much each word is thought to hold the margin up.

    At least one word is kept. Of equally few deletions, the one that ends lowest is taken.
    """
    tried = _Tried(n_words, budget)
    yield from tried.run(np.zeros((1, n_words), bool))
    if guide is None:
        guide = yield from _measured_guide(n_words, tried.margins[0], budget)
    order = np.argsort(-guide, kind="stable")
    n_single = SINGLE_WORDS if n_words <= SINGLE_WORDS else SINGLE_WORDS // 2  # a long text needs its budget later
    yield from tried.run(each_alone(order[:n_single], n_words))
    if tried.fewest > 1:
        counts = np.unique(np.geomspace(1, max(n_words - 1, 1), PATH_STEPS).round())
        yield from tried.run(ranks(order) < counts[:, None])
    if tried.fewest == n_words:  # a word or two alone may speak for the other side
        yield from tried.run(~each_alone(order[-SINGLE_WORDS:], n_words))
    yield from _shrink(tried, order)
    while tried.fewest > 1 and (yield from tried.run(_most_promising(tried, order))):
        pass
    return None if tried.best is None else ~tried.best


class _Tried:
    """A deletion is True at the deleted words, and so is the opposite of a mask."""

    def __init__(self, n_words: int, budget: Budget) -> None:
        self.budget = budget
        self.keys: set[bytes] = set()
        self.deletions = np.zeros((0, n_words), bool)
        self.margins = np.zeros(0)

    @property
    def sizes(self) -> np.ndarray:
        return self.deletions.sum(1)

    @property
    def fewest(self) -> int:
        """The size of the smallest deletion that flips; all the words while there is none."""
        return int(self.sizes[self.margins < 0].min(initial=self.deletions.shape[1]))

    @property
    def best(self) -> np.ndarray | None:
        flipping = (self.margins < 0) & (self.sizes == self.fewest)
        return self.deletions[flipping][self.margins[flipping].argmin()] if flipping.any() else None

    def worth_trying(self, deletions: np.ndarray) -> np.ndarray:
        """Those that are new, and smaller than the best."""
        smaller = deletions[deletions.sum(1) < self.fewest]
        distinct = {deletion.tobytes(): row for row, deletion in enumerate(smaller)}
        return smaller[[row for key, row in distinct.items() if key not in self.keys]]

    def run(self, deletions: np.ndarray) -> Search[bool]:
        """Says whether any was worth trying, and could be paid for."""
        deletions = ~self.budget.buy(~self.worth_trying(deletions))
        if len(deletions):
            margins = yield ~deletions
            self.keys.update(deletion.tobytes() for deletion in deletions)
            self.deletions = np.vstack([self.deletions, deletions])
            self.margins = np.append(self.margins, margins)
        return len(deletions) > 0


def _measured_guide(n_words: int, margin: float, budget: Budget) -> Search[np.ndarray]:
    """Each word's effect in the text, plus how much higher the margin is with it alone than with most other words."""
    guide = yield from in_context(None, n_words, margin, budget, PASSES_IN_CONTEXT)
    order = np.argsort(-guide, kind="stable")
    alone = yield budget.buy(each_alone(order[: budget.most_masks], n_words), PASSES_ALONE)
    guide[order[: len(alone)]] += alone - np.median(alone)
    return guide


def _shrink(tried: _Tried, order: np.ndarray) -> Search[None]:
    """Restore a half of a long deletion, or else a smaller part, for as long as the rest still flips."""
    n_parts = 2
    while (best := tried.best) is not None and best.sum() > LONG_DELETION and n_parts <= MOST_PARTS:
        size = best.sum()
        for part in reversed(np.array_split(order[best[order]], n_parts)):  # the weakest first
            shorter = best.copy()
            shorter[part] = False
            yield from tried.run(shorter[None])
            if tried.fewest < size:
                break
        n_parts = max(n_parts - 1, 2) if tried.fewest < size else 2 * n_parts


def _most_promising(tried: _Tried, order: np.ndarray) -> np.ndarray:
    """Variations of what was tried, by how many standard deviations their expected margin lies above zero."""
    within_reach = np.flatnonzero(tried.sizes <= tried.fewest)
    parents = tried.deletions[within_reach[np.argsort(tried.margins[within_reach], kind="stable")[:PARENTS]]]
    variations = np.vstack([_variations(parent, order) for parent in parents])
    candidates = tried.worth_trying(variations)
    if not len(candidates):
        return candidates
    mean, deviation = _expected_margins(tried, candidates)
    return candidates[np.argsort(mean / deviation, kind="stable")[:MASKS_A_ROUND]]


def _variations(deletion: np.ndarray, order: np.ndarray) -> np.ndarray:
    """With the best kept words deleted too, the weakest deleted ones restored, or one of each."""
    n_words = len(deletion)
    nothing = np.zeros((1, n_words), bool)
    deleted = order[deletion[order]]
    added = np.vstack([nothing, each_alone(order[~deletion[order]][:MOVABLE_WORDS], n_words)])
    restored = np.vstack([nothing, each_alone(deleted[-MOVABLE_WORDS:], n_words)])
    return ((deletion | added)[:, None] & ~restored).reshape(-1, n_words)


def _expected_margins(tried: _Tried, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian process's posterior mean and standard deviation, the latter up to one factor.

    In torch, since numpy's own threads would go on spinning while the model runs.
    """
    seen = torch.from_numpy(tried.deletions).double()
    new = torch.from_numpy(candidates).double()
    margins = torch.from_numpy(tried.margins)
    centre = margins.mean()
    among_seen = _covariance(seen, seen)
    among_seen.diagonal().add_(NOISE)
    between = _covariance(new, seen)  # (candidates, tried)
    weights = between @ among_seen.inverse()
    mean = centre + weights @ (margins - centre)
    variance = 1 + LOCAL_SHARE - (weights * between).sum(1)
    return mean.numpy(), variance.clip(min=NOISE).sqrt().numpy()


def _covariance(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """1 - distance / words for the words' own effects, plus a part that fades with the distance."""
    distances = first.sum(1, keepdim=True) + second.sum(1) - 2 * first @ second.T  # the words in one and not both
    return 1 - distances / first.shape[1] + LOCAL_SHARE * (-distances / LOCAL_WORDS).exp()
