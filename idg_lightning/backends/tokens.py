"""Many rows of tokens as arrays, so that masking and batching cost no Python for each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from idg_lightning.backends.encoding import Encoded


@dataclass(frozen=True)
class TokenBatch:
    """Rows of tokens (rows, tokens), aligned on the left. What lies past a row's length means nothing."""

    ids: np.ndarray
    """As in the real input. They decide positions and pooling."""
    contents: np.ndarray
    """The tokens whose embeddings fill those places: the same, or a filler for a removed word."""
    type_ids: np.ndarray | None
    lengths: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[Encoded]) -> TokenBatch:
        ids = padded_rows([text.ids for text in texts])
        type_ids = [text.type_ids for text in texts if text.type_ids is not None]
        lengths = np.array([len(text.ids) for text in texts])
        return cls(ids, ids, padded_rows(type_ids) if type_ids else None, lengths)

    @property
    def attended(self) -> np.ndarray:
        return np.arange(self.ids.shape[1]) < self.lengths[:, None]

    def take(self, rows: np.ndarray | list[int]) -> TokenBatch:
        """These rows, no wider than the longest of them."""
        lengths = self.lengths[rows]
        width = lengths.max()
        type_ids = None if self.type_ids is None else self.type_ids[rows, :width]
        return TokenBatch(self.ids[rows, :width], self.contents[rows, :width], type_ids, lengths)

    def select(
        self, rows: np.ndarray, present: np.ndarray, filler: int = 0, filled: np.ndarray | None = None
    ) -> TokenBatch:
        """These `rows`, each with its `present` tokens (rows, tokens) closed up.

        Those that are also `filled` hold `filler`, and so does the one token that an empty row gets.
        """
        lengths = np.count_nonzero(present, axis=1)
        places = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        sources = np.flatnonzero(present)  # few, where words are deleted
        sources += ((rows - np.arange(len(rows))) * present.shape[1]).repeat(lengths)

        def closed_up(array: np.ndarray) -> np.ndarray:
            result = np.zeros(places.shape, array.dtype)
            result[places] = array.take(sources)
            return result

        ids = closed_up(self.ids)
        contents = ids.copy()
        if filled is not None:
            contents[places] = np.where(filled[present], filler, ids[places])
        is_empty = lengths == 0
        ids[is_empty, 0] = self.ids[rows[is_empty], 0]
        contents[is_empty, 0] = filler
        type_ids = None if self.type_ids is None else closed_up(self.type_ids)
        return TokenBatch(ids, contents, type_ids, lengths.clip(min=1))


def padded_rows(rows: Sequence[np.ndarray], filler: int = 0) -> np.ndarray:
    """One under another, with `filler` to the right of the short ones.

    >>> padded_rows([np.array([1, 2]), np.array([3])]).tolist()
    [[1, 2], [3, 0]]
    """
    lengths = np.array([len(row) for row in rows])
    values = np.concatenate(rows)
    padded = np.full((len(rows), lengths.max()), filler, values.dtype)
    padded[np.arange(lengths.max()) < lengths[:, None]] = values
    return padded
