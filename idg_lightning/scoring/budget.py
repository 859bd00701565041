"""Cost in passes of a text: the tokens that masks run, over those of the whole text."""

from collections.abc import Sequence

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
        kept_word = text.tokens_per_word / len(text.ids)
        removed_word = text.has_token * (removal != "delete") / len(text.ids)
        around = 1 - kept_word.sum()  # special tokens, and a prompt
        self._with_no_word = around + removed_word.sum()
        self._keeping_word = kept_word - removed_word
        self._paid: set[bytes] = set()

    @property
    def left(self) -> float:
        return self.passes - self.spent

    @property
    def most_masks(self) -> int:
        """That could still be paid for. A caller need not build more."""
        return max(int(self.left / self._smallest_cost), 0)

    def costs(self, masks: np.ndarray) -> np.ndarray:
        """Of masks (masks, words) that were not paid for yet."""
        return np.maximum(self._with_no_word + np.einsum("mw,w->m", masks, self._keeping_word), self._smallest_cost)

    def buy(self, masks: np.ndarray, at_most: float = np.inf) -> np.ndarray:
        """The first of the masks, as far as what is left and `at_most` go."""
        limit = self.spent + min(at_most, self.left)
        for place, (key, cost) in enumerate(zip(row_bytes(masks), self.costs(masks).tolist(), strict=True)):
            if key not in self._paid:
                if self.spent + cost > limit:
                    return masks[:place]
                self.spent += cost
                self._paid.add(key)
        return masks


def only(spans: Sequence[Span], n_words: int) -> np.ndarray:
    """For each span, the mask that keeps its words.

    >>> only([(0, 2), (2, 3)], 3).tolist()
    [[True, True, False], [False, False, True]]
    """
    bounds = np.array(spans, int).reshape(-1, 2)
    words = np.arange(n_words)
    return (bounds[:, :1] <= words) & (words < bounds[:, 1:])


def each_alone(words: np.ndarray, n_words: int) -> np.ndarray:
    """For each of the words, the mask that keeps it."""
    return words[:, None] == np.arange(n_words)
