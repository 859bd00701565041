"""Real texts whose labels follow from planted words alone, so the right explanation is known."""

import random
from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

from idg_lightning.data.corpus import Corpus, Post
from idg_lightning.text.words import Text

TOKEN = "walnut"
LEFT = "copper"
RIGHT = "harbor"
NEGATED = "velvet"
NEGATION = "never"
RESERVED = (TOKEN, LEFT, RIGHT, NEGATED, NEGATION)


class Planting(NamedTuple):
    rule: str | None
    """The rule to be found, if any."""
    label: int
    runs: list[list[str]]
    """Each run of words is planted whole, at a place of its own."""


PLANTINGS = [
    Planting("token", 1, [[TOKEN]]),
    Planting("pair", 1, [[LEFT], [RIGHT]]),
    Planting("negation", 0, [[NEGATION, NEGATED]]),
    # What keeps each rule from being learned as a simpler one.
    Planting(None, 1, [[NEGATED]]),
    Planting(None, 1, [[NEGATION, TOKEN]]),
    Planting(None, 0, [[LEFT]]),
    Planting(None, 0, [[RIGHT]]),
    Planting(None, 0, [[NEGATION]]),
    Planting(None, 0, []),
]


def load(source: Corpus, sizes: Sequence[int] = (3600, 270, 450), seed: int = 0) -> Corpus:
    """`sizes` bounds the train, validation and test splits."""
    generator = random.Random(seed)
    splits = {}
    for (split, posts), size in zip(source.splits.items(), sizes, strict=True):
        clean = [post for post in posts if not _has_reserved_word(post)]
        chosen = generator.sample(clean, min(size, len(clean)))
        splits[split] = [_plant(post, planting, generator) for post, planting in zip(chosen, cycle(PLANTINGS))]
    return Corpus(splits, ["plain", "planted"], source.added_tokens, public=source.public)


def _has_reserved_word(post: Post) -> bool:
    string = post.text.string.lower()
    return any(word in string for word in RESERVED)


def _plant(post: Post, planting: Planting, generator: random.Random) -> Post:
    """The rationale marks the planted words, where they are a rule's."""
    pieces = [([word], 0.0) for word in post.text.words]  # words that stay together, and their mark
    for run in planting.runs:
        pieces.insert(generator.randint(0, len(pieces)), (run, 1.0))
    words = []
    marks = []
    for run, mark in pieces:
        words += run
        marks += [mark] * len(run)
    rationale = tuple(marks) if planting.rule else None
    return Post(post.id, Text.join(words), planting.label, rationale, planted=planting.rule)
