"""Cost in passes of a text: the tokens that masks run, over those of the whole text."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from idg_lightning.backends.encoding import Encoded
from idg_lightning.scoring.masks import row_bytes
from idg_lightning.text.words import Span

SMALLEST_COST = 0.02
"""Of a mask, however few tokens it keeps. So the number of masks is bounded too."""


class Budget:
    """A mask that deletes most words costs little. One that was paid for costs nothing again."""

    def __init__(
        self, text: Encoded, removal: str, passes: float, spent: float = 0.0, smallest_cost: float = SMALLEST_COST
    ) -> None:
        self.passes = passes
        self.spent = spent
        self._smallest_cost = smallest_cost
        self._n_tokens = len(text.ids)
        fillers = text.has_token & (removal != "delete")
        # Whole numbers, since a product of floats would wake numpy's own threads.
        self._added_by_word = text.tokens_per_word.astype(int) - fillers
        self._with_no_word = self._n_tokens - int(self._added_by_word.sum())
        self._paid: set[bytes] = set()

    @property
    def left(self) -> float:
        return self.passes - self.spent

    @property
    def most_masks(self) -> int:
        """That could still be paid for. A caller need not build more."""
        return max(int(self.left / self._smallest_cost), 0)

    def cost(self, masks: np.ndarray) -> float:
        """Of masks (masks, words) that were not paid for yet."""
        return sum(map(self._cost_of_one, (masks @ self._added_by_word).tolist()))

    def buy(self, masks: np.ndarray, at_most: float = np.inf) -> np.ndarray:
        """The first of the masks, as far as what is left and `at_most` go."""
        limit = self.spent + min(at_most, self.left)
        kept_tokens = (masks @ self._added_by_word).tolist()
        for place, key in enumerate(row_bytes(masks)):
            if key not in self._paid:
                cost = self._cost_of_one(kept_tokens[place])
                if self.spent + cost > limit:
                    return masks[:place]
                self.spent += cost
                self._paid.add(key)
        return masks

    def _cost_of_one(self, kept_tokens: int) -> float:
        return max((self._with_no_word + kept_tokens) / self._n_tokens, self._smallest_cost)


def only(spans: Sequence[Span], n_words: int) -> np.ndarray:
    """For each span, the mask that keeps its words.

    >>> only([(0, 2), (2, 3)], 3).tolist()
    [[True, True, False], [False, False, True]]
    """
    bounds = np.fromiter(chain.from_iterable(spans), int).reshape(-1, 2)
    words = np.arange(n_words)
    return (bounds[:, :1] <= words) & (words < bounds[:, 1:])


def each_alone(words: np.ndarray, n_words: int) -> np.ndarray:
    """For each of the words, the mask that keeps it."""
    return words[:, None] == np.arange(n_words)
