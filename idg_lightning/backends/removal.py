"""From word masks to rows of tokens, for many texts at once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from idg_lightning.backends.encoding import NO_WORD, Encoded
from idg_lightning.backends.tokens import TokenBatch, padded_rows


def masked_rows(texts: Sequence[Encoded], masks: Sequence[np.ndarray], filler: int, delete: bool) -> TokenBatch:
    """A row for each of each text's masks (masks, words).

    A removed word becomes one `filler`, which is still attended to, or else is deleted. A row of no tokens cannot run,
    and GPT-2 adds none of its own: such a row holds one `filler` too.
    """
    texts, are_leftovers = zip(*map(_with_leftovers, texts), strict=True)
    tokens = TokenBatch.of(texts)
    words = padded_rows([text.word_of_token for text in texts])  # (texts, tokens)
    is_leftover = padded_rows(are_leftovers)
    is_own = tokens.attended & ~is_leftover
    stays = is_leftover if delete else is_leftover | (is_own & _starts_word(words, is_own))  # when its word goes

    text_of_row = np.repeat(np.arange(len(texts)), [len(own) for own in masks])
    kept = _kept_tokens(masks, words[text_of_row])
    present = (kept & is_own[text_of_row]) | (~kept & stays[text_of_row])
    filled = None if delete else ~kept & ~is_leftover[text_of_row]
    return tokens.select(text_of_row, present, filler, filled)


def _kept_tokens(masks: Sequence[np.ndarray], words: np.ndarray) -> np.ndarray:
    """By row and token, like `words`: whether it is of no word, or of one that the row's mask keeps."""
    widths = np.repeat([own.shape[1] for own in masks], [len(own) for own in masks])
    row_starts = np.cumsum(widths) - widths
    in_a_line = np.concatenate(masks, axis=None, dtype=bool, casting="unsafe")
    return in_a_line.take(row_starts[:, None] + words) | (words == NO_WORD)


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
