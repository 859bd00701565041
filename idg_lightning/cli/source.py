"""The posts that `idg-explain` is given. Those of a file are read again whenever they are needed, and never held."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from idg_lightning.classes import DataClasses
from idg_lightning.cli.arguments import COLUMN_ROLES
from idg_lightning.data import files
from idg_lightning.data.cells import with_line_feeds
from idg_lightning.data.corpus import Corpus, Post, fingerprint
from idg_lightning.data.labels import ScoresAsLabels
from idg_lightning.errors import UserError
from idg_lightning.text.brackets import Bracketing
from idg_lightning.text.terms import Terms
from idg_lightning.text.words import Text


@dataclass(frozen=True)
class Source:
    posts: Callable[[], Iterator[Post]]
    n_posts: int
    all_have_trees: bool
    classes: DataClasses
    skipped: dict[str, str]
    notes: list[str]
    has_groups: bool = False

    def fingerprint(self) -> str:
        return fingerprint((("test", post) for post in self.posts()), self.classes.names)


def open_source(options: Namespace) -> Source:
    source = _of_file(options) if options.input else _of_corpus(_typed_corpus(options))
    if options.parser == "given" and not source.all_have_trees:
        raise UserError("--parser given needs a tree with every text. Add them, or choose --parser induced.")
    if options.swap:
        Terms(options.swap).require_in(post.text for post in source.posts())
    return replace(source, classes=source.classes.with_positive(options.positive))


def _of_file(options: Namespace) -> Source:
    columns = {"split": None if options.split else False}
    for role in COLUMN_ROLES:
        name = getattr(options, f"{role}_column")
        columns[role] = False if name == "none" else name
    reading = options.classes, options.rationale_form, options.config
    try:
        file = files.PostFile(options.input, columns, *reading)
    except ScoresAsLabels:
        from idg_lightning.backends.loading import gives_scores

        if not gives_scores(options.model, options.activation):
            raise
        file = files.PostFile(options.input, {**columns, "label": False}, *reading)
    n_posts = file.sizes[options.split] if options.split else sum(file.sizes.values())
    if not n_posts:
        raise UserError(f"{options.input} has no {options.split} split. Choose another, or leave --split out.")
    classes = file.corpus.data_classes(file.class_counts)
    return Source(
        lambda: file.posts(options.split),
        n_posts,
        file.all_have_trees,
        classes,
        file.corpus.skipped,
        file.corpus.notes,
        file.has_groups,
    )


def _typed_corpus(options: Namespace) -> Corpus:
    if options.texts == ["-"]:
        return files.from_rows([(row, {"text": line}) for row, line in enumerate(_lines_of_stdin(), 1)], "stdin")
    if options.tree:
        bracketing = Bracketing.read(options.tree)
        return Corpus({"test": [Post("text 1", bracketing.locate(options.texts[0]), tree=bracketing.tree)]}, [])
    texts = [Text.split(string) for string in options.texts]
    if options.pair is not None:
        texts = [Text.pair(text, Text.split(options.pair)) for text in texts]
    return Corpus({"test": [Post(f"text {number}", text) for number, text in enumerate(texts, 1)]}, [])


def _lines_of_stdin() -> list[str]:
    """In UTF-8, as files are read, whatever the locale."""
    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError("The standard input is not UTF-8 text. Convert it, as with iconv -t utf-8.") from None
    return with_line_feeds(text).removesuffix("\n").split("\n")


def _of_corpus(corpus: Corpus) -> Source:
    posts = corpus.splits["test"]
    all_have_trees = all(post.tree for post in posts)
    return Source(lambda: iter(posts), len(posts), all_have_trees, DataClasses(), corpus.skipped, corpus.notes)
