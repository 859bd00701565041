"""Where a text's sentences start, by rule."""

import math
from collections.abc import Sequence
from itertools import pairwise

import regex

from idg_lightning.text.abbreviations import continues_after

MAX_SENTENCE_WORDS = 200
"""A tree can be as deep as its sentence is long. With a limit, time and stored size are linear in a text's length."""
CUT_REACH = 50
"""How many words a cut in a longer run may move from its even place, to fall at punctuation."""

_SENTENCE_END = regex.compile(r"\p{P}*[\p{Sentence_Terminal}…]\p{P}*(?<![,;])")
_FULL_STOP = regex.compile(r"\.[\p{Pe}\p{Pf}\"':]*")
_CLOSER = regex.compile(r"[\p{Pe}\p{Pf}]+|''")
_PAUSE = regex.compile(r"\p{P}*[\p{Terminal_Punctuation}\p{Pd}\p{Pe}](?<!\.)")  # a comma, a colon, a dash

_Spans = Sequence[tuple[int, int]]
"""The characters of each word of a string."""


def split_sentences(string: str, spans: _Spans) -> list[tuple[int, int]]:
    """Spans of words that end at closing punctuation or a line break, and hold at most MAX_SENTENCE_WORDS."""
    starts = []
    for start, end in pairwise([*_marked_starts(string, spans), len(spans)]):
        starts.append(start)
        while end - starts[-1] > MAX_SENTENCE_WORDS:
            starts.append(_next_cut(string, spans, starts[-1], end))
    return list(pairwise([*starts, len(spans)]))


def starts_a_line(string: str, spans: _Spans, word: int) -> bool:
    """Whether a line break lies between this word and the one before."""
    return word > 0 and "\n" in string[spans[word - 1][1] : spans[word][0]]


def _marked_starts(string: str, spans: _Spans) -> list[int]:
    """The first word, and each that follows closing punctuation or a line break."""
    starts = [0]
    closed = False  # whether the sentence has had its closing punctuation
    for word, (start, end) in enumerate(spans):
        is_end = _ends_a_sentence(string, start, end)
        trails = closed and (is_end or bool(_CLOSER.fullmatch(string[start:end])))
        if starts_a_line(string, spans, word) or (closed and not trails):
            starts.append(word)
        closed = is_end or trails
    return starts


def _ends_a_sentence(string: str, start: int, end: int) -> bool:
    word = string[start:end]
    if word.isalnum():
        return False
    if _FULL_STOP.fullmatch(word):
        return not continues_after(string, start, end)
    return bool(_SENTENCE_END.fullmatch(word))


def _next_cut(string: str, spans: _Spans, start: int, end: int) -> int:
    """The word that starts the second piece, when the words `start:end` are cut into pieces of about equal length."""
    n_pieces = math.ceil((end - start) / MAX_SENTENCE_WORDS)
    even_cut = start + (end - start) // n_pieces
    last_cut = min(even_cut + CUT_REACH, start + MAX_SENTENCE_WORDS)
    cuts = range(even_cut - CUT_REACH, last_cut + 1)

    at_pauses = [cut for cut in cuts if _PAUSE.fullmatch(string[slice(*spans[cut - 1])])]
    at_spaces = [cut for cut in cuts if spans[cut - 1][1] < spans[cut][0]]  # Thai marks clauses with spaces
    return min(at_pauses or at_spaces or cuts, key=lambda cut: abs(cut - even_cut))
