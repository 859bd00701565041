"""Cost in passes of a text: the tokens that masks run, over those of the whole text."""

from collections.abc import Iterable

import numpy as np

from idg_lightning.backends.encoding import Encoded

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
        self._kept_word = text.tokens_per_word / len(text.ids)
        self._removed_word = text.has_token * (removal != "delete") / len(text.ids)
        self._around = 1 - self._kept_word.sum()  # special tokens, and a prompt
        self._paid: set[bytes] = set()

    @property
    def left(self) -> float:
        return self.passes - self.spent

    def cost(self, mask: np.ndarray) -> float:
        if mask.tobytes() in self._paid:
            return 0.0
        return max(self._around + np.where(mask, self._kept_word, self._removed_word).sum(), self._smallest_cost)

    def buy(self, masks: Iterable[np.ndarray], at_most: float = np.inf) -> np.ndarray:
        """The first masks (masks, words), as far as what is left and `at_most` go."""
        limit = self.spent + min(at_most, self.left)
        bought = []
        for mask in masks:
            cost = self.cost(mask)
            if self.spent + cost > limit:
                break
            self.spent += cost
            self._paid.add(mask.tobytes())
            bought.append(mask)
        return np.array(bought, bool).reshape(len(bought), len(self._kept_word))


def only(start: int, end: int, n_words: int) -> np.ndarray:
    """The mask that keeps these words."""
    mask = np.zeros(n_words, bool)
    mask[start:end] = True
    return mask
