"""Trees from the explained model's own hidden states: no download, and any language the model reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from idg_lightning.text.parsers.base import Parser, WordVectors, shifted
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span, Text, is_punctuation

# Chosen on SST's training trees. The two bonuses are in standard deviations of a sentence's distances.
DEPTH = 2 / 3
"""How far up the layers the vectors are read. A fine-tuned model's last layers make all words alike."""
LEFT_BONUS = 4.0
PUNCTUATION_BONUS = 2.0

EPSILON = 1e-9
"""Keeps a divisor from being 0."""


class Induced(Parser):
    """Splits each sentence, top down, where neighbouring words' vectors differ most.

    Splits near a phrase's start, and beside punctuation, are preferred.
    """

    name = "induced"
    uses_model = True

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "depth": DEPTH, "left": LEFT_BONUS, "punctuation": PUNCTUATION_BONUS}

    def parse(self, texts: Sequence[Text], word_vectors: WordVectors) -> list[Tree]:
        trees = []
        for text, vectors in zip(texts, word_vectors(texts, DEPTH), strict=True):
            phrases = []
            for start, end in text.sentences():
                phrases += shifted(_split(text.words[start:end], vectors[start:end]), start)
            trees.append(Tree.over(len(text), phrases))
        return trees


def _split(words: Sequence[str], vectors: np.ndarray) -> list[Span]:
    """Cut each phrase of three or more words at the gap with the largest score + left bonus.

    The left bonus falls evenly from LEFT_BONUS at the phrase's first gap to 0 at its last.
    """
    phrases = [(0, len(words))]
    if len(words) < 3:
        return phrases
    scores = _gap_scores(words, vectors)  # (words - 1,); gap i follows word i
    for start, end in phrases:  # grows as it goes
        n_gaps = end - start - 1
        if n_gaps > 1:
            left_bonus = np.linspace(LEFT_BONUS, 0, n_gaps)
            best_gap = start + int(np.argmax(scores[start : end - 1] + left_bonus))
            phrases += [(start, best_gap + 1), (best_gap + 1, end)]
    return phrases


def _gap_scores(words: Sequence[str], vectors: np.ndarray) -> np.ndarray:
    """Between each two neighbours: distance / the distances' standard deviation + PUNCTUATION_BONUS beside a mark.

    The distance is minus the cosine of their vectors, once the sentence's mean vector is taken from both.
    """
    centred = vectors - vectors.mean(0)  # (words, dimensions)
    directions = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + EPSILON)
    distances = -(directions[1:] * directions[:-1]).sum(1)  # (words - 1,)
    punctuation = np.array([is_punctuation(word) for word in words])
    beside_punctuation = punctuation[1:] | punctuation[:-1]
    return distances / (distances.std() + EPSILON) + PUNCTUATION_BONUS * beside_punctuation
