"""What parsers share, and the ones that need no model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from idg_lightning.errors import UserError
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span, Text

WordVectors = Callable[[Sequence[Text], float], list[np.ndarray]]
"""The explained model's vector for each word of each text, at a relative depth."""


def shifted(spans: Iterable[Span], offset: int) -> list[Span]:
    return [(start + offset, end + offset) for start, end in spans]


class Parser(ABC):
    name: str
    uses_model = False

    def use_device(self, device: str) -> None:  # noqa: B027
        """Where to run, for a parser with a network of its own. Call it before `settings`, which loads that."""

    def settings(self) -> dict[str, Any]:
        """All that decides the trees. Asking loads the parser, and so fails early if that cannot be done."""
        return {"name": self.name}

    @abstractmethod
    def parse(self, texts: Sequence[Text], word_vectors: WordVectors) -> list[Tree]: ...


class SentenceParser(Parser):
    """Parses a sentence at a time, and puts one root over a text's sentences."""

    def parse(self, texts: Sequence[Text], word_vectors: WordVectors) -> list[Tree]:
        sentence_spans = [text.sentences() for text in texts]
        sentences = []
        for text, spans in zip(texts, sentence_spans, strict=True):
            sentences += [list(text.words[start:end]) for start, end in spans]
        parsed = iter(self.phrases(sentences))  # one call, so that the parser can batch

        trees = []
        for text, spans in zip(texts, sentence_spans, strict=True):
            phrases = list(spans)
            for start, _ in spans:
                phrases += shifted(next(parsed), start)
            trees.append(Tree.over(len(text), phrases))
        return trees

    @abstractmethod
    def phrases(self, sentences: list[list[str]]) -> Iterable[Iterable[Span]]:
        """Each sentence's phrases, counted from its own first word."""


class RightBranching(SentenceParser):
    """The floor that a parser should beat."""

    name = "right"

    def phrases(self, sentences: list[list[str]]) -> Iterable[Iterable[Span]]:
        return [[(start, len(words)) for start in range(len(words))] for words in sentences]


class Flat(Parser):
    """Words under one root, for methods that need no phrases."""

    name = "flat"

    def parse(self, texts: Sequence[Text], word_vectors: WordVectors) -> list[Tree]:
        return [Tree.over(len(text)) for text in texts]


class Given(Parser):
    """Stands for trees that come with the texts, so it is only ever asked about a text without one."""

    name = "given"

    def parse(self, texts: Sequence[Text], word_vectors: WordVectors) -> list[Tree]:
        raise UserError("The text came without a tree. Give it one, or choose a parser such as induced.")
