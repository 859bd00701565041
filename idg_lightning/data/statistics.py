"""Counts and distributions that describe a corpus, with none of its text."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import regex

from idg_lightning.data.corpus import Corpus
from idg_lightning.storage.files import Record
from idg_lightning.text.words import Text

_EMOJI, _SPECIAL = (regex.compile(r"\p{Extended_Pictographic}"), regex.compile(r"[^\w\s\p{Extended_Pictographic}]"))

MEASURES: dict[str, Callable[[Text], float]] = {
    "words": len,
    "characters": lambda text: len(text.string),
    "mean word length": lambda text: sum(map(len, text.words)) / len(text),
    "type-token ratio": lambda text: len(set(text.words)) / len(text),
    "emoji": lambda text: len(_EMOJI.findall(text.string)),
    "special characters": lambda text: len(_SPECIAL.findall(text.string)),
}


def describe(corpus: Corpus) -> Record:
    splits = {split: posts for split, posts in corpus.splits.items() if posts}
    posts = [post for own in splits.values() for post in own]
    split_of = np.repeat(list(splits), [len(own) for own in splits.values()])
    class_of = np.array(["unlabelled" if post.label is None else corpus.classes[post.label] for post in posts])
    classes = [name for name in [*corpus.classes, "unlabelled"] if name in class_of]
    histograms = {}
    for name, measure in MEASURES.items():
        values = np.array([measure(post.text) for post in posts])
        edges = _edges(values)
        clipped = values.clip(max=edges[-1])
        counts = {
            split: {c: np.histogram(clipped[(split_of == split) & (class_of == c)], edges)[0].tolist() for c in classes}
            for split in splits
        }
        histograms[name] = {"edges": edges.tolist(), "counts": counts}
    platforms = sorted({post.platform for post in posts if post.platform})
    by_platform = {split: Counter(post.platform for post in own) for split, own in splits.items()}
    return {
        "by_class": {s: {c: int(((split_of == s) & (class_of == c)).sum()) for c in classes} for s in splits},
        "by_platform": {split: {name: count[name] for name in platforms} for split, count in by_platform.items()},
        "histograms": histograms,
        "skipped": corpus.skipped,
    }


def _edges(values: np.ndarray) -> np.ndarray:
    """About 25 bins, the last of which also holds the top half percent."""
    low, high = values.min(), np.percentile(values, 99.5)
    if values.dtype.kind == "f":
        return np.linspace(low, max(high, low + 0.1), 26)
    step = max(1, round((high - low) / 25))
    return np.arange(low - 0.5, max(high, low + 3) + step, step)
