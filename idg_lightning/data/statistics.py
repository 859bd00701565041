"""Counts and distributions that describe a corpus, with none of its text."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import regex

from idg_lightning.data.corpus import Corpus, Post
from idg_lightning.formats import Record
from idg_lightning.text.words import Text

UNLABELLED = "unlabelled"
FLAGGED = {False: "0 in every column", True: "1 in some column"}
"""For a file with a 0/1 column a class."""
N_BINS = 25
TOP_PERCENTILE = 99.5
"""Where a histogram's bins end. Larger values count in the last bin."""
MIN_FLOAT_RANGE = 0.1
MIN_INTEGER_RANGE = 3
"""The least that the bins span, so that a measure that hardly varies can still be drawn."""

_EMOJI = regex.compile(r"\p{Extended_Pictographic}")
_SPECIAL = regex.compile(r"[^\w\s\p{Extended_Pictographic}]")

MEASURES: dict[str, Callable[[Text], float]] = {
    "words": len,
    "characters": lambda text: len(text.string),
    "mean word length": lambda text: sum(map(len, text.words)) / len(text),
    "type-token ratio": lambda text: len(set(text.words)) / len(text),
    "emoji": lambda text: len(_EMOJI.findall(text.string)),
    "special characters": lambda text: len(_SPECIAL.findall(text.string)),
}

Groups = dict[str, dict[str, np.ndarray]]
"""By split and class, whether each of the corpus's posts is in both."""


def describe(corpus: Corpus) -> Record:
    splits = {split: posts for split, posts in corpus.splits.items() if posts}
    texts = [post.text for posts in splits.values() for post in posts]
    groups = _groups(splits, corpus.classes)
    by_class = {}
    for split, classes in groups.items():
        by_class[split] = {name: int(members.sum()) for name, members in classes.items()}
    histograms = {}
    for name, measure in MEASURES.items():
        values = np.array([measure(text) for text in texts])
        histograms[name] = _histogram(values, groups)
    return {
        "by_class": by_class,
        "by_platform": _by_platform(splits),
        "histograms": histograms,
        "skipped": corpus.skipped,
    }


def _groups(splits: dict[str, list[Post]], classes: list[str]) -> Groups:
    """A class with no post in any split is left out."""
    split_names = []
    class_names = []
    for split, posts in splits.items():
        for post in posts:
            split_names.append(split)
            class_names.append(_class_name(post, classes))
    split_of = np.array(split_names)  # (posts,)
    class_of = np.array(class_names)
    present = [name for name in [*classes, *FLAGGED.values(), UNLABELLED] if name in class_of]
    groups = {}
    for split in splits:
        groups[split] = {name: (split_of == split) & (class_of == name) for name in present}
    return groups


def _by_platform(splits: dict[str, list[Post]]) -> Record:
    """Every split counts every platform that any split has."""
    platforms = sorted({post.platform for posts in splits.values() for post in posts if post.platform})
    by_platform = {}
    for split, posts in splits.items():
        counts = Counter(post.platform for post in posts)
        by_platform[split] = {platform: counts[platform] for platform in platforms}
    return by_platform


def _histogram(values: np.ndarray, groups: Groups) -> Record:
    """Each group's counts, in bins that all groups share."""
    edges = _edges(values)
    clipped = values.clip(max=edges[-1])
    counts = {}
    for split, classes in groups.items():
        counts[split] = {name: np.histogram(clipped[members], edges)[0].tolist() for name, members in classes.items()}
    return {"edges": edges.tolist(), "counts": counts}


def _edges(values: np.ndarray) -> np.ndarray:
    """Of about N_BINS bins. For integers, the edges lie halfway between two of them."""
    low = values.min()
    high = np.percentile(values, TOP_PERCENTILE)
    if values.dtype.kind == "f":
        return np.linspace(low, max(high, low + MIN_FLOAT_RANGE), N_BINS + 1)
    width = max(1, round((high - low) / N_BINS))
    return np.arange(low - 0.5, max(high, low + MIN_INTEGER_RANGE) + width, width)


def _class_name(post: Post, classes: Sequence[str]) -> str:
    if post.label is not None:
        return classes[post.label]
    return FLAGGED[any(post.flags.values())] if post.flags else UNLABELLED
