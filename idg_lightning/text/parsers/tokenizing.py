"""Parsers that find their own tokens and sentences, and how their phrases reach our words.

A trained parser knows its treebank's tokens: "was n't", "U.S.", whole Chinese words. So it reads a string, and each
of our words then follows the token that holds the word's first character. A phrase boundary inside a word thereby
moves to the word's end: [The dog]['s barking loudly] becomes [The dog's][barking loudly]. Boundaries keep their
order as they move, so phrases stay nested.
"""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import regex

from idg_lightning.text.parsers.base import Parser, WordVectors, shifted
from idg_lightning.text.sentences import MAX_SENTENCE_WORDS, starts_a_line
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span, Text

MAX_WORD_CHARACTERS = 50
"""A parser reads no more of one word. It would make a token of every mark in a run of thousands."""

_PLACEHOLDER = regex.compile(r"<(\w+)>")


@dataclass(frozen=True)
class Parse:
    """One string, in the parser's own tokens."""

    token_starts: list[int]
    """The character at which each token starts, in order."""
    phrases: list[Span]
    """Nested spans of tokens, the sentences among them."""


class TokenizingParser(Parser):
    """Lets the parser tokenise and split sentences, and puts one root over a text's sentences."""

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "tokens": "own"}

    def parse(self, texts: Sequence[Text], word_vectors: WordVectors) -> list[Tree]:
        owners = []  # for each passage, the index of its text and of its first word there
        passages = []
        for index, text in enumerate(texts):
            for start, end in _passages(text):
                owners.append((index, start))
                passages.append(_tidied(text, start, end))
        parses = self.parse_strings([passage.string for passage in passages])  # one call, so that it can batch

        phrases: list[list[Span]] = [[] for _ in texts]
        for (index, start), passage, parse in zip(owners, passages, parses, strict=True):
            phrases[index] += shifted(_over_words(parse, passage), start)
        return [Tree.over(len(text), spans) for text, spans in zip(texts, phrases, strict=True)]

    @abstractmethod
    def parse_strings(self, strings: list[str]) -> Iterable[Parse]:
        """Each string is one line, of at most MAX_SENTENCE_WORDS of our words."""


def _passages(text: Text) -> list[Span]:
    """The text's lines, as spans of words. A line that is too long for one sentence is cut between our own."""
    passages: list[Span] = []
    for start, end in text.sentences():
        on_the_same_line = start > 0 and not starts_a_line(text.string, text.spans, start)
        if on_the_same_line and end - passages[-1][0] <= MAX_SENTENCE_WORDS:
            passages[-1] = (passages[-1][0], end)
        else:
            passages.append((start, end))
    return passages


def _tidied(text: Text, start: int, end: int) -> Text:
    """The words `start:end`, with one space for any gap: spaCy would make a token of other white space."""
    string = ""
    spans = []
    for index in range(start, end):
        if index > start and text.spans[index - 1][1] < text.spans[index][0]:
            string += " "
        word = _readable(text.words[index])
        spans.append((len(string), len(string) + len(word)))
        string += word
    return Text(string, tuple(spans))


def _readable(word: str) -> str:
    """A placeholder such as <user> stands for a noun, which a parser would read as a noun between two symbols."""
    if placeholder := _PLACEHOLDER.fullmatch(word):
        word = placeholder[1]
    parts = word[:MAX_WORD_CHARACTERS].split()  # a data set's word may hold white space, or be empty
    return " ".join(parts) or "_"


def _over_words(parse: Parse, passage: Text) -> list[Span]:
    """The phrases as spans of our words. A token that covers several words is a phrase too.

    >>> parse = Parse([0, 2, 5, 10], [(0, 4), (1, 4), (2, 4)])  # [He ['s [very good]]]
    >>> sorted(set(_over_words(parse, Text.split("He's very good"))))
    [(0, 1), (0, 3), (1, 2), (1, 3), (2, 3)]
    """
    word_starts = [start for start, _ in passage.spans]
    # For each boundary between tokens, the first word that starts at or after it.
    boundaries = [bisect_left(word_starts, start) for start in parse.token_starts]
    boundaries.append(len(passage))

    tokens = [(token, token + 1) for token in range(len(parse.token_starts))]
    spans = [(boundaries[start], boundaries[end]) for start, end in [*parse.phrases, *tokens]]
    return [(start, end) for start, end in spans if start < end]
