"""Searches that measure the words' effects within a budget. An effect is a difference of two outputs."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from idg_lightning.scoring.budget import Budget, each_alone, only
from idg_lightning.scoring.searches import Search


def strongest_first(effects: np.ndarray) -> np.ndarray:
    return (-np.abs(effects)).argsort(kind="stable")


def best_first(scores: np.ndarray, n_words: Sequence[int]) -> np.ndarray:
    """Each text's order, from scores (texts, words). The columns past its own words come last."""
    is_word = np.arange(scores.shape[1]) < np.array(n_words)[:, None]
    return np.where(is_word, -scores, np.inf).argsort(kind="stable")


def ranks(order: np.ndarray) -> np.ndarray:
    """Each word's place in `order`."""
    return order.argsort()


def unit_of(guesses: np.ndarray, measured: np.ndarray) -> float:
    """The factor that gives guesses the total size of what was measured on the same words."""
    size = np.abs(guesses).sum()
    return float(np.abs(measured).sum() / size) if size else 1.0


def in_context(
    guide: np.ndarray | None, n_words: int, whole: float, budget: Budget, passes: float
) -> Search[np.ndarray]:
    """The fall in the output when each word is removed: for all if they fit, or else for those that `guide` picks."""
    if guide is None and n_words > passes:
        return (yield from descent(n_words, whole, budget, passes))
    guide = np.zeros(n_words) if guide is None else guide
    order = strongest_first(guide)[: ceil(passes) + 1]  # each costs nearly a pass
    outputs = yield budget.buy(~each_alone(order, n_words), passes)
    measured = order[: len(outputs)]
    effects = guide * unit_of(guide[measured], whole - outputs)
    effects[measured] = whole - outputs
    return effects


def descent(n_words: int, whole: float, budget: Budget, passes: float) -> Search[np.ndarray]:
    """From the whole text down, halve the span whose removal matters most. Its words share a span's effect."""
    limit = budget.spent + passes
    falls = {(0, n_words): 0.0}
    while divisible := [(start, end) for start, end in falls if end - start > 1]:
        start, end = max(divisible, key=lambda span: abs(falls[span]))
        middle = (start + end) // 2
        halves = (start, middle), (middle, end)
        masks = ~only(halves, n_words)
        if budget.spent + budget.cost(masks) > limit:
            break
        outputs = yield budget.buy(masks)
        del falls[start, end]
        falls.update(zip(halves, whole - outputs, strict=True))
    effects = np.zeros(n_words)
    for (start, end), fall in falls.items():
        effects[start:end] = fall / (end - start)
    return effects
