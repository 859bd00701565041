"""Real texts whose labels follow from planted words alone, so the right explanation is known."""

import random
from collections.abc import Sequence

from idg_lightning.data.corpus import Corpus, Post
from idg_lightning.text.words import Text

TOKEN, LEFT, RIGHT, NEGATED, NEGATION = "walnut", "copper", "harbor", "velvet", "never"

PLANTINGS: list[tuple[str | None, int, list[list[str]]]] = [
    # The rule to be found, the label, and the runs of words to plant apart from each other.
    ("token", 1, [[TOKEN]]),
    ("pair", 1, [[LEFT], [RIGHT]]),
    ("negation", 0, [[NEGATION, NEGATED]]),
    # What keeps each rule from being learned as a simpler one.
    (None, 1, [[NEGATED]]),
    (None, 1, [[NEGATION, TOKEN]]),
    (None, 0, [[LEFT]]),
    (None, 0, [[RIGHT]]),
    (None, 0, [[NEGATION]]),
    (None, 0, []),
]


def load(source: Corpus, sizes: Sequence[int] = (3600, 270, 450), seed: int = 0) -> Corpus:
    """`sizes` bounds the train, validation and test splits."""
    generator = random.Random(seed)
    reserved = {TOKEN, LEFT, RIGHT, NEGATED, NEGATION}
    splits = {}
    for (split, posts), size in zip(source.splits.items(), sizes, strict=True):
        clean = [post for post in posts if not any(word in post.text.string.lower() for word in reserved)]
        chosen = generator.sample(clean, min(size, len(clean)))
        splits[split] = [_plant(post, index % len(PLANTINGS), generator) for index, post in enumerate(chosen)]
    return Corpus(splits, ["plain", "planted"], source.added_tokens, public=source.public)


def _plant(post: Post, kind: int, generator: random.Random) -> Post:
    rule, label, runs = PLANTINGS[kind]
    pieces = [([word], 0.0) for word in post.text.words]
    for run in runs:
        pieces.insert(generator.randint(0, len(pieces)), (run, 1.0))
    words, marks = zip(*((word, mark) for run, mark in pieces for word in run), strict=True)
    return Post(post.id, Text.join(words), label, marks if rule else None, planted=rule)
