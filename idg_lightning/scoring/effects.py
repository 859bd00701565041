"""Searches that measure the words' effects within a budget. An effect is a difference of two outputs."""

import numpy as np

from idg_lightning.scoring.budget import Budget, only
from idg_lightning.scoring.masks import Search

ORDER_SHARE = 0.5
"""How much of an order is walked. The later words matter little, and are left as they were guessed."""
ORDER_STEPS = 12


def strongest_first(effects: np.ndarray) -> np.ndarray:
    return np.argsort(-np.abs(effects), kind="stable")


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
    order = strongest_first(guide)
    outputs = yield budget.buy((~only(word, word + 1, n_words) for word in order), passes)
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
        masks = [~only(*half, n_words) for half in halves]
        if budget.spent + sum(map(budget.cost, masks)) > limit:
            break
        outputs = yield budget.buy(masks)
        del falls[start, end]
        falls.update(zip(halves, whole - outputs, strict=True))
    effects = np.zeros(n_words)
    for (start, end), fall in falls.items():
        effects[start:end] = fall / (end - start)
    return effects


def along_order(scores: np.ndarray, budget: Budget) -> Search[tuple[np.ndarray, np.ndarray] | None]:
    """Each word's effect as the words are added to nothing, and as they are removed from the text, best first.

    A long text's later words go in groups, whose scores are shifted to meet the group's effect. None if not one step
    can be paid for.
    """
    n_words = len(scores)
    order = np.argsort(-scores, kind="stable")
    counts = _step_ends(int(np.ceil(ORDER_SHARE * n_words)))
    selections = ranks(order) < counts[:, None]  # (steps + 1, words)
    masks = budget.buy(mask for selection in selections for mask in (selection, ~selection))
    n_points = len(masks) // 2
    if n_points < 2:
        return None
    outputs = yield masks[: 2 * n_points]
    added = scores.copy()
    removed = scores.copy()
    for step, (rise, fall) in enumerate(zip(np.diff(outputs[::2]), -np.diff(outputs[1::2]), strict=True)):
        group = order[counts[step] : counts[step + 1]]
        added[group] += (rise - scores[group].sum()) / len(group)
        removed[group] += (fall - scores[group].sum()) / len(group)
    return added, removed


def _step_ends(n_words: int) -> np.ndarray:
    """How many words have moved after each step: one more each time, or in a long text ever more.

    >>> _step_ends(4).tolist(), _step_ends(100).tolist()
    ([0, 1, 2, 3, 4], [0, 1, 2, 3, 4, 5, 8, 12, 19, 28, 43, 66, 100])
    """
    n_steps = min(n_words, ORDER_STEPS)
    growing = np.geomspace(1, n_words, n_steps).round().astype(int)
    return np.append(0, np.maximum(growing, np.arange(n_steps) + 1))
