"""What every data source gives: posts in splits."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import xxhash

from idg_lightning.classes import DataClasses
from idg_lightning.text.rewording import reword_marks, reword_spans, reword_tree
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span, Text

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Post:
    id: str
    text: Text
    label: int | None = None
    rationale: tuple[float, ...] | None = None
    """For each word, the share of annotators who marked it."""
    rationale_fault: str | None = None
    """Why a rationale that came with the post cannot be used."""
    tree: Tree | None = None
    phrase_labels: dict[Span, float] | None = None
    """How far each phrase leans to class 1 (positive) or class 0 (negative)."""
    communities: tuple[str, ...] = ()
    platform: str | None = None
    planted: str | None = None
    """The rule whose words the rationale marks, in the known-answers experiment."""
    flags: dict[str, bool] | None = None
    """The post's labels where a file has one 0/1 column a class, by column. Unknown ones are left out."""
    target: str | None = None
    """The class to explain, as typed."""
    groups: tuple[str, ...] = ()
    """From a file's group column."""

    def with_words(self, text: Text) -> Post:
        """This post, where `text` is its string with some words joined or left out."""
        if text == self.text:
            return self
        post = replace(self, text=text, tree=self.tree and reword_tree(self.tree, self.text, text))
        if self.rationale:
            rationale, fault = mean_rationale([reword_marks(self.rationale, self.text, text)], len(text))
            post = replace(post, rationale=rationale, rationale_fault=fault)
        if self.phrase_labels:
            moved = reword_spans(self.phrase_labels, self.text, text)
            post = replace(post, phrase_labels={new: self.phrase_labels[old] for old, new in moved.items()})
        return post


@dataclass
class Corpus:
    splits: dict[str, list[Post]]
    classes: list[str]
    added_tokens: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why a row gave no post, by row."""
    public: bool = False
    """Whether the texts are published already, and so may be uploaded unasked."""
    stated_order: bool = True
    """Whether the order of `classes` means something. If not, they are only sorted."""
    positive: str | None = None
    """The class or 0/1 column that the user named as the positive one."""
    flags: list[str] = field(default_factory=list)
    """The names of the 0/1 columns of a file that has no label column."""
    shares: list[str] = field(default_factory=list)
    """The names of such a file's columns that hold numbers between 0 and 1."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the user on what was left out or decided while reading."""

    def fingerprint(self, *splits: str) -> str:
        posts = ((split, post) for split in splits or SPLITS for post in self.splits.get(split, []))
        return fingerprint(posts, self.classes, self.added_tokens)

    def data_classes(self, counts: Sequence[int] | None = None) -> DataClasses:
        """`counts` are the posts of each class, where they are not held here."""
        if counts is None:
            by_label = Counter(post.label for posts in self.splits.values() for post in posts)
            counts = [by_label[label] for label in range(len(self.classes))]
        return DataClasses(
            tuple(self.classes), tuple(counts), self.stated_order, self.positive, tuple(self.flags), tuple(self.shares)
        )


def fingerprint(posts: Iterable[tuple[str, Post]], classes: Sequence[str], added_tokens: Sequence[str] = ()) -> str:
    """A digest of posts, each with its split. Stored runs resume by it, so what it hashes must stay as it is."""
    digest = xxhash.xxh3_128(repr((list(classes), list(added_tokens))).encode())
    for split, post in posts:
        labels = post.label, post.rationale, post.phrase_labels, post.communities
        tree = post.tree.spans if post.tree else None
        digest.update(repr((split, post.id, post.text.string, post.text.spans, labels, tree)).encode())
        if post.text.is_pair:
            digest.update(repr(post.text.second_start).encode())
        if post.flags or post.target is not None:
            flags = sorted((post.flags or {}).items())
            digest.update(repr((flags, post.target)).encode())
        if post.groups:
            digest.update(repr(post.groups).encode())
    return digest.hexdigest()


def mean_rationale(masks: Sequence[Sequence[float]], n_words: int) -> tuple[tuple[float, ...] | None, str | None]:
    """The annotators' mean over the masks that fit the post, or why there is none.

    >>> mean_rationale([[1, 0], [1, 1], [1]], 2), mean_rationale([[0, 0]], 2)
    (((1.0, 0.5), None), (None, 'all zeros'))
    """
    fitting = [mask for mask in masks if len(mask) == n_words]
    if not fitting:
        return None, "wrong length" if any(masks) else "empty"
    mean = tuple(sum(marks) / len(fitting) for marks in zip(*fitting, strict=True))
    return (mean, None) if any(mean) else (None, "all zeros")


def stratified_order(posts: Sequence[Post], seed: int) -> list[int]:
    """A seeded order whose every prefix keeps the classes' shares, so a larger subset holds a smaller."""
    by_label: dict[int | None, list[int]] = defaultdict(list)
    for index in random.Random(seed).sample(range(len(posts)), len(posts)):
        by_label[posts[index].label].append(index)
    places = {i: (rank + 0.5) / len(group) for group in by_label.values() for rank, i in enumerate(group)}
    return sorted(places, key=places.__getitem__)


def stratified_subset(posts: Sequence[Post], limit: int | None, seed: int) -> list[Post]:
    return [posts[index] for index in sorted(stratified_order(posts, seed)[:limit])]
