"""From word masks to rows of tokens, for many texts at once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from idg_lightning.backends.encoding import NO_WORD, Encoded
from idg_lightning.backends.tokens import TokenBatch, stack


def masked_rows(texts: Sequence[Encoded], masks: Sequence[np.ndarray], filler: int, delete: bool) -> TokenBatch:
    """A row for each of each text's masks (masks, words).

    A removed word becomes one `filler`, which is still attended to, or else is deleted. A row of no tokens cannot run,
    and GPT-2 adds none of its own: such a row holds one `filler` too.
    """
    texts, are_leftovers = zip(*map(_with_leftovers, texts), strict=True)
    tokens = TokenBatch.of(texts)
    words = stack([text.word_of_token[None] for text in texts])  # (texts, tokens)
    is_leftover = stack([own[None] for own in are_leftovers], bool)
    is_own = tokens.attended & ~is_leftover
    stays = is_leftover if delete else is_leftover | (is_own & _starts_word(words, is_own))  # when its word goes

    text_of_row = np.repeat(np.arange(len(texts)), [len(own) for own in masks])
    kept_words = stack(masks, bool, spare_columns=1)
    kept_words[:, NO_WORD] = True
    kept = np.take_along_axis(kept_words, words[text_of_row], 1)  # (rows, tokens)
    present = (kept & is_own[text_of_row]) | (~kept & stays[text_of_row])
    filled = None if delete else ~kept & ~is_leftover[text_of_row]
    return tokens.select(text_of_row, present, filler, filled)


def _starts_word(words: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    """By text and token: whether its word is another than that of the last token before it that is no leftover."""
    last_own = np.maximum.accumulate(np.arange(words.shape[1]) * is_own, axis=1)
    word_so_far = np.take_along_axis(np.where(is_own, words, NO_WORD), last_own, 1)
    return np.diff(word_so_far, prepend=NO_WORD) != 0


def _with_leftovers(text: Encoded) -> tuple[Encoded, np.ndarray]:
    """With the prompt's part of each token that also holds text, beside it and of its word; and which these are."""
    is_leftover = np.zeros(len(text.ids), bool)
    if not text.leftovers:
        return text, is_leftover
    tokens = [len(text.ids) + one.token for one in text.leftovers for _ in one.ids]
    places = np.add(tokens, [one.is_after for one in text.leftovers for _ in one.ids])
    ids = np.insert(text.ids, places, [token for one in text.leftovers for token in one.ids])
    words = np.insert(text.word_of_token, places, text.word_of_token[tokens])
    return replace(text, ids=ids, word_of_token=words), np.insert(is_leftover, places, True)
