"""The splits that a file names, and those that the study needs and the file lacks."""

import math
import re
from functools import lru_cache

from idg_lightning.data.cells import counted
from idg_lightning.data.corpus import Corpus, Post, stratified_order

SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "dev": "val",
    "test": "test",
    "testing": "test",
}
HELD_OUT = 10
"""One post in this many goes to each split that training needs and the file lacks."""


@lru_cache(maxsize=256)
def usual_split(name: str) -> str | None:
    """Train, val or test, by the first word of a split's name.

    >>> usual_split("dev"), usual_split("test_matched"), usual_split("extra")
    ('val', 'test', None)
    """
    first_word = re.split(r"[\W_\d]", name)[0]
    return SPLIT_NAMES.get(first_word)


def arrange(corpus: Corpus, train: bool, seed: int) -> None:
    """Give the study labelled posts to score and, with `train`, to train and to validate on."""
    splits = corpus.splits
    file_has_splits = bool(splits["train"] or splits["val"])
    if file_has_splits:
        _replace_hidden_test(corpus, train)
    if not train:
        return
    if file_has_splits:
        _leave_out_unlabelled(corpus)
        lacking = [split for split in ("test", "val") if not splits[split]]
    else:
        splits["train"] = _labelled(splits["test"])
        splits["test"] = [post for post in splits["test"] if post.label is None]
        lacking = ["test", "val"]
    _hold_out(corpus, lacking, seed)


def _labelled(posts: list[Post]) -> list[Post]:
    return [post for post in posts if post.label is not None]


def _replace_hidden_test(corpus: Corpus, train: bool) -> None:
    """Benchmarks such as GLUE publish their test texts without labels."""
    splits = corpus.splits
    if not splits["test"] or _labelled(splits["test"]):
        return
    hidden = f"The test split's labels are hidden, so it is left out ({counted(len(splits['test']), 'row')})"
    if _labelled(splits["val"]):
        corpus.notes.append(f"{hidden} and the validation split is the test split.")
        splits["test"] = splits["val"]
        splits["val"] = []
    elif train and _labelled(splits["train"]):
        corpus.notes.append(f"{hidden}.")
        splits["test"] = []


def _leave_out_unlabelled(corpus: Corpus) -> None:
    for split in ("train", "val"):
        labelled = _labelled(corpus.splits[split])
        if n_unlabelled := len(corpus.splits[split]) - len(labelled):
            corpus.notes.append(f"The {split} split leaves out {counted(n_unlabelled, 'row')} with no label.")
        corpus.splits[split] = labelled


def _hold_out(corpus: Corpus, lacking: list[str], seed: int) -> None:
    """Take a stratified part of train for each lacking split. Copies of a text stay together, or it would leak."""
    splits = corpus.splits
    by_text = {post.text.string: post for post in splits["train"]}
    distinct = list(by_text.values())
    order = [distinct[index].text.string for index in stratified_order(distinct, seed)]
    size = math.ceil(len(order) / HELD_OUT)
    texts = {"test": set(order[:size]), "val": set(order[size : 2 * size])}
    for split in lacking:
        held = [post for post in splits["train"] if post.text.string in texts[split]]
        splits["train"] = [post for post in splits["train"] if post.text.string not in texts[split]]
        splits[split] += held
        if held:
            corpus.notes.append(f"The {split} split is held out of the training posts ({counted(len(held), 'row')}).")
