"""The few runs of words that carry a decision."""

from collections.abc import Sequence

import numpy as np

from idg_lightning.text.words import Span, Text, is_punctuation

# Chosen on Toxic Spans' train file, with toxic-bert and lrp.
SHARE_OF_TOP = 0.4
FUNCTION_WORD_WEIGHT = 0.5
PUNCTUATION_WEIGHT = 0.1

ROUNDING_ERROR = 1e-6

FUNCTION_WORDS = frozenset(
    """
    a an the this that these those some any all such so very just too and or but if as than then because
    of in on at to for from by with about into out up off like
    i me my we us our you your yours he him his she her it its they them their who what which there here
    am is are was were be been being do does did have has had will would should can could
    i'm you're he's she's it's we're they're that's
    """.split()
)
"""English ones, which take a share of the score of the words beside them. Negations are not among them."""


def find_highlights(text: Text, pushes: Sequence[float], least: float) -> list[Span]:
    """Runs of the words that push by over `least` and a share of the strongest word's push, strongest first."""
    weighted = np.multiply(pushes, [_weight(word) for word in text.words])
    runs: list[Span] = []
    for word in np.flatnonzero(weighted > max(SHARE_OF_TOP * weighted.max(), least, ROUNDING_ERROR)).tolist():
        continues = bool(runs) and runs[-1][1] == word and "\n" not in text.phrase(word - 1, word + 1)
        runs.append((runs.pop()[0] if continues else word, word + 1))
    return sorted(runs, key=lambda run: -sum(pushes[slice(*run)]))


def _weight(word: str) -> float:
    if is_punctuation(word):
        return PUNCTUATION_WEIGHT
    return FUNCTION_WORD_WEIGHT if word.lower().replace("’", "'") in FUNCTION_WORDS else 1.0
