"""Trees from the explained model's own hidden states: no download, and any language the model reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from idg_lightning.text.parsers.base import Parser, WordVectors
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span, Text, is_punctuation

# Chosen on SST's training trees. The two bonuses are in standard deviations of a sentence's distances.
DEPTH = 2 / 3
"""How far up the layers the vectors are read. A fine-tuned model's last layers make all words alike."""
LEFT_BONUS = 4.0
PUNCTUATION_BONUS = 2.0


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
                phrases += [(start + a, start + b) for a, b in _split(text.words[start:end], vectors[start:end])]
            trees.append(Tree.over(len(text), phrases))
        return trees


def _split(words: Sequence[str], vectors: np.ndarray) -> list[Span]:
    phrases = [(0, len(words))]
    if len(words) < 3:
        return phrases
    centred = vectors - vectors.mean(0)
    directions = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    distances = -(directions[1:] * directions[:-1]).sum(1)
    punctuation = np.array([is_punctuation(word) for word in words])
    gaps = distances / (distances.std() + 1e-9) + PUNCTUATION_BONUS * (punctuation[1:] | punctuation[:-1])
    for start, end in phrases:  # grows as it goes
        if end - start > 2:
            cut = start + 1 + int(np.argmax(gaps[start : end - 1] + np.linspace(LEFT_BONUS, 0, end - start - 1)))
            phrases += [(start, cut), (cut, end)]
    return phrases
