"""Where a method's faithfulness lies between the worst and the best order of the words (Edin et al., 2024)."""

from typing import Any

import numpy as np

from idg_lightning.metrics.bootstrap import PerPost
from idg_lightning.metrics.faithfulness import Probability, by_rank, drops

EXACT_UP_TO_WORDS = 10
BEAM = 5
"""The paper's."""
SMALLEST_RANGE = 1e-5
"""Orders that differ by less than this differ by rounding, so none is better."""


def limits(n_words: int, probability: Probability, top: int | None = None) -> np.ndarray:
    """The lowest and the highest (2, 2) comprehensiveness, then sufficiency, that any order of the words has."""
    counts = by_rank(np.zeros(n_words), top).sum(1)
    weights = np.bincount(counts)[1:] / len(counts)  # by the number of words selected, from 1
    beam = None if n_words <= EXACT_UP_TO_WORDS else BEAM
    (whole,) = probability(np.ones((1, n_words), bool))

    def extremes(keeps_selection: bool) -> list[float]:
        def falls(selections: np.ndarray) -> np.ndarray:
            return whole - probability(selections if keeps_selection else ~selections)

        lowest = -_best_order(n_words, lambda selections: -falls(selections), weights, beam)
        return [lowest, _best_order(n_words, falls, weights, beam)]

    return np.array([extremes(keeps_selection=False), extremes(keeps_selection=True)])


def _best_order(n_words: int, gain: Probability, weights: np.ndarray, beam: int | None) -> float:
    """The largest Σ_k weights[k] · gain(the first k words) over orders, grown a word at a time.

    Of the orders that begin with the same set of words, only the best can win, so without a beam this is exact.
    """
    selections = np.zeros((1, n_words), bool)
    totals = np.zeros(1)
    for size, weight in enumerate(weights):
        parents, added = np.nonzero(~selections)
        grown = selections[parents]
        grown[np.arange(len(grown)), added] = True
        selections, set_of_order = np.unique(grown, axis=0, return_inverse=True)
        inherited = np.full(len(selections), -np.inf)
        np.maximum.at(inherited, set_of_order, totals[parents])
        gains = gain(selections)
        totals = inherited + weight * gains
        outlook = totals + weights[size + 1 :].sum() * gains  # were the gain to stay as it is
        kept = np.argsort(-outlook, kind="stable")[:beam]
        selections = selections[kept]
        totals = totals[kept]
    return float(totals.max())


class NormalisedFaithfulness(PerPost):
    """(value - lowest) / (highest - lowest) for ERASER's two, so lower sufficiency is still better.

    A method that does better than the beam counts as the limit. Where all orders are alike, every method has a half.
    """

    names = ("comprehensiveness_normalised", "sufficiency_normalised")

    def __init__(self, top: int | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.top = top

    def update(self, scores: np.ndarray, probability: Probability, text_limits: np.ndarray) -> None:
        values = drops(by_rank(scores, self.top), probability).mean(1)
        lowest, highest = text_limits.T
        ranges = highest - lowest
        places = (values - lowest) / ranges.clip(min=SMALLEST_RANGE)
        self.add(np.where(ranges < SMALLEST_RANGE, 0.5, places.clip(0, 1)))
