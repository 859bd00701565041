"""What `idg-explain` does with its arguments."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rich.console import Console
from rich.progress import track

from idg_lightning.data import files
from idg_lightning.data.corpus import Corpus, Post
from idg_lightning.errors import UserError
from idg_lightning.explanation import Explanation
from idg_lightning.report.literal import literal
from idg_lightning.report.terminal import print_tree
from idg_lightning.storage.files import dump
from idg_lightning.storage.run import Run
from idg_lightning.text.brackets import Bracketing
from idg_lightning.text.words import Text

BATCH = 32
"""Texts between two writes."""


def run(options: Namespace, method_options: dict[str, Any]) -> int:
    corpus = _read(options)  # before torch loads, so that bad input is refused at once
    posts = corpus.splits["test"]
    parser = options.parser or ("given" if all(post.tree for post in posts) else None)
    if parser == "given" and not all(post.tree for post in posts):
        raise UserError("--parser given needs a tree with every text. Add them, or choose --parser induced.")
    if parser != "given":
        if options.tree:
            raise UserError("--tree and --parser both say where the tree comes from. Give one.")
        posts = [replace(post, tree=None) for post in posts]
    for row, cause in corpus.skipped.items():
        _warn(f"skipped {row}: {cause}")

    console, failed = Console(), False
    for post, result in _explain(options, method_options, parser, posts, corpus):
        if isinstance(result, str):
            failed = True
            _warn(f"failed on {post.id}: {result}")
        elif options.json:
            print(dump(result.to_dict()).decode(), end="", flush=True)
        elif not options.folder:
            print_tree(result, console)
            console.print(end="\n" if post is not posts[-1] else "")
    return int(failed)


def _read(options: Namespace) -> Corpus:
    if options.input:
        named = {role: getattr(options, f"{role}_column") for role in ("text", "id", "label", "tree", "rationale")}
        columns = {role: False if name == "none" else name for role, name in named.items()}
        corpus = files.load(options.input, {**columns, "split": None if options.split else False})
        if not (posts := corpus.splits[options.split or "test"]):
            raise UserError(f"{options.input} has no {options.split} split. Choose another, or leave --split out.")
        return replace(corpus, splits={"test": posts})
    if options.texts == ["-"]:
        return files.from_rows([(row, {"text": line.rstrip("\r\n")}) for row, line in enumerate(sys.stdin, 1)], "stdin")
    posts = [Post(f"text {number}", Text.split(text)) for number, text in enumerate(options.texts, 1)]
    if options.tree:
        bracketing = Bracketing.read(options.tree)
        posts = [replace(posts[0], text=bracketing.locate(options.texts[0]), tree=bracketing.tree)]
    return Corpus({"test": posts}, [])


def _explain(
    options: Namespace, method_options: dict[str, Any], parser: str | None, posts: list[Post], corpus: Corpus
) -> Iterator[tuple[Post, Explanation | str]]:
    """Each post with its explanation, or the cause of its failure."""
    from idg_lightning import models
    from idg_lightning.engine import Request
    from idg_lightning.explainer import Explainer

    shared = {name: getattr(options, name) for name in ("language", "precision", "device", "max_length")}
    model, tokenizer = models.load_trained(options.model)
    engine = Explainer(model, tokenizer, options.method, parser, **shared, **method_options).engine
    target = None if options.target is None else engine.scorer.head.index(options.target)
    batches = [posts[start : start + BATCH] for start in range(0, len(posts), BATCH)]
    method = options.method
    if not options.folder:
        for batch in batches:
            outcomes = engine.explain([Request(post.text, post.tree, target, post.id) for post in batch])
            for post, outcome in zip(batch, outcomes, strict=True):
                yield post, outcome.explanations.get(method) or outcome.failures[method]
        return

    from idg_lightning.recording import record_explanations, register
    from idg_lightning.report.html import write_report
    from idg_lightning.report.results import Results

    store, labels = Run(options.folder), _model_labels(corpus.classes, engine.scorer.head)
    with store.locked():
        register(store, engine, models.fingerprint(model, tokenizer))
        store.require(data=corpus.fingerprint(), target=target)
        store.write("data", {"skipped": corpus.skipped})
        progress = Console(stderr=True)
        for batch in track(batches, "Explaining", console=progress, disable=options.json or not progress.is_terminal):
            relabelled = [replace(post, label=labels.get(post.label)) for post in batch]
            record_explanations(store, engine, "test", relabelled, [method], target)
            for post in batch:
                done = post.id in store.explanations(method)
                yield (
                    post,
                    store.explanation(method, post.id) if done else store.failures[f"{method}/{post.id}"]["cause"],
                )
        store.consolidate([post.id for post in posts], "test", [method])
        _warn(f"Report: {write_report(Results(store.folder), figures=[])}")


def _model_labels(classes: list[str], head: Any) -> dict[int | None, int]:
    """The model's index for each of the file's classes, so that the report can tell errors."""
    try:
        if head.sigmoid and classes:
            raise UserError("the model's head is a sigmoid.")
        return {index: head.index(name) for index, name in enumerate(classes)}
    except UserError as error:
        _warn(f"The report leaves the file's labels out: {error}")
        return {}


def _warn(message: str) -> None:
    print(literal(message), file=sys.stderr)
