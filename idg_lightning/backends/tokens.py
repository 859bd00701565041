"""Many rows of tokens as arrays, so that masking and batching cost no Python for each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from idg_lightning.backends.encoding import NO_WORD, Encoded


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
    def of(cls, texts: Sequence[Encoded]) -> "TokenBatch":
        rows = []
        for text in texts:
            type_ids = None if text.type_ids is None else text.type_ids[None]
            rows.append(cls(text.ids[None], text.ids[None], type_ids, np.array([len(text.ids)])))
        return cls.concatenate(rows)

    @classmethod
    def concatenate(cls, batches: Sequence["TokenBatch"]) -> "TokenBatch":
        type_ids = [batch.type_ids for batch in batches if batch.type_ids is not None]
        return cls(
            _stack([batch.ids for batch in batches]),
            _stack([batch.contents for batch in batches]),
            _stack(type_ids) if type_ids else None,
            np.concatenate([batch.lengths for batch in batches]),
        )

    @property
    def attended(self) -> np.ndarray:
        return np.arange(self.ids.shape[1]) < self.lengths[:, None]

    def take(self, rows: np.ndarray | list[int]) -> "TokenBatch":
        """These rows, no wider than the longest of them."""
        lengths = self.lengths[rows]
        width = lengths.max()
        type_ids = None if self.type_ids is None else self.type_ids[rows, :width]
        return TokenBatch(self.ids[rows, :width], self.contents[rows, :width], type_ids, lengths)


def select_tokens(text: Encoded, present: np.ndarray, contents: np.ndarray | None = None) -> TokenBatch:
    """A row for each row of `present` (rows, tokens), with the tokens that are not present closed up."""
    order = np.argsort(~present, axis=1, kind="stable")  # the present tokens first, in their order
    ids = text.ids[order]
    type_ids = None if text.type_ids is None else text.type_ids[order]
    contents = ids if contents is None else np.take_along_axis(contents, order, axis=1)
    return TokenBatch(ids, contents, type_ids, present.sum(1))


def replace_words(text: Encoded, masks: np.ndarray, filler: int) -> TokenBatch:
    """Each word that a mask (masks, words) removes becomes one `filler`, which is still attended to."""
    kept = _kept_tokens(text, masks)
    starts_word = np.diff(text.word_of_token, prepend=NO_WORD) != 0
    return _with_leftovers(text, kept, kept | starts_word, np.where(kept, text.ids, filler))


def delete_words(text: Encoded, masks: np.ndarray, placeholder: int) -> TokenBatch:
    """A row of no tokens cannot run, and GPT-2 adds none of its own. Such a row holds one `placeholder`."""
    kept = _kept_tokens(text, masks)
    rows = _with_leftovers(text, kept, kept, None)
    empty = rows.lengths == 0
    return replace(rows, contents=np.where(empty[:, None], placeholder, rows.contents), lengths=rows.lengths + empty)


def _with_leftovers(text: Encoded, kept: np.ndarray, present: np.ndarray, contents: np.ndarray | None) -> TokenBatch:
    """As `select_tokens`, with the prompt's part of each token that is not kept."""
    if not text.leftovers:
        return select_tokens(text, present, contents)
    tokens = [len(text.ids) + one.token for one in text.leftovers for _ in one.ids]
    places = np.add(tokens, [one.is_after for one in text.leftovers for _ in one.ids])
    ids = [token for one in text.leftovers for token in one.ids]
    longer = replace(text, ids=np.insert(text.ids, places, ids))
    contents = None if contents is None else np.insert(contents, places, ids, axis=1)
    return select_tokens(longer, np.insert(present, places, ~kept[:, tokens], axis=1), contents)


def _kept_tokens(text: Encoded, masks: np.ndarray) -> np.ndarray:
    return masks[:, text.word_of_token] | ~text.in_word


def _stack(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """One block (rows, tokens) under another, with zeros to the right of the narrow ones."""
    stacked = np.zeros((sum(map(len, blocks)), max(block.shape[1] for block in blocks)), np.int64)
    top = 0
    for block in blocks:
        stacked[top : top + len(block), : block.shape[1]] = block
        top += len(block)
    return stacked
