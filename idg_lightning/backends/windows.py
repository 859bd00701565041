"""A long text as overlapping windows, each of which the model reads with the tokens that stood around the text."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from idg_lightning.backends.encoding import NO_WORD, Encoded, Window
from idg_lightning.errors import UserError
from idg_lightning.text.words import Span

OVERLAP = 0.25
"""Of a window. So every word but the first and last few has an eighth of a window on each side, or more."""


def with_windows(encoded: Encoded, max_length: int | None) -> Encoded:
    """`encoded` is of the whole text. One that fits is left as it is."""
    if max_length is None or len(encoded.ids) <= max_length:
        return encoded
    if len(encoded.text.sides()) > 1:
        raise UserError("Windows move over one text of a long pair. Hold the other fixed: fixed=first or fixed=second.")
    room = max_length - int((~encoded.in_word).sum())
    if room < 1:
        return Encoded.unreadable(encoded.text, f"the prompt or the fixed text alone fills {max_length} tokens")
    spans = _word_spans(encoded.tokens_per_word, room)
    # Each overlap is split in the middle.
    borders = [0, *((next_start + end) // 2 for (_, end), (next_start, _) in pairwise(spans)), len(encoded.text)]
    around = np.flatnonzero(~encoded.in_word)
    inside = np.flatnonzero(encoded.in_word)
    words = encoded.word_of_token[inside]  # ascending
    windows = []
    for (start, end), own_words in zip(spans, pairwise(borders), strict=True):
        first_token, end_token = np.searchsorted(words, [start, end])
        tokens = np.sort(np.concatenate([around, inside[first_token:end_token][:room]]))  # a word may outgrow a window
        part = encoded.with_tokens(tokens)
        word_of_token = np.where(part.in_word, part.word_of_token - start, NO_WORD)
        part = replace(part, text=encoded.text.part(start, end), word_of_token=word_of_token, n_seen=end - start)
        windows.append(Window((start, end), own_words, part))
    return replace(encoded, windows=tuple(windows))


def windows_of(encoded: Encoded) -> tuple[Window, ...]:
    """A text without windows is its own only one."""
    whole = 0, encoded.n_seen
    return encoded.windows or (Window(whole, whole, encoded),)


def _word_spans(tokens_per_word: np.ndarray, room: int) -> list[Span]:
    """Runs of whole words of up to `room` tokens. Each starts within the last `OVERLAP` of the one before.

    >>> _word_spans(np.ones(10), room=4)
    [(0, 4), (3, 7), (6, 10)]
    """
    tokens_before = np.concatenate([[0], np.cumsum(tokens_per_word)])  # (words + 1,)
    spans = []
    start = 0
    while True:
        end = max(int(np.searchsorted(tokens_before, tokens_before[start] + room, "right")) - 1, start + 1)
        spans.append((start, end))
        if end == len(tokens_per_word):
            return spans
        overlap_start = np.searchsorted(tokens_before, tokens_before[end] - OVERLAP * room)
        with_room_for_next_word = np.searchsorted(tokens_before, tokens_before[end + 1] - room)
        start = int(min(max(overlap_start, with_room_for_next_word, start + 1), end))
