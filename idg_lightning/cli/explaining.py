"""What `idg-explain` does with its posts."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from rich.console import Console

from idg_lightning.api.names import make_method, make_parser
from idg_lightning.backends.choosing import make_backend
from idg_lightning.backends.hardware import choose_device
from idg_lightning.backends.loading import Model, fingerprint, load_trained
from idg_lightning.backends.options import ModelOptions
from idg_lightning.cautions import Cautions
from idg_lightning.choices import METHOD_OPTIONS
from idg_lightning.classes import ClassMismatch, DataClasses
from idg_lightning.cli.arguments import MODEL_OPTIONS
from idg_lightning.cli.source import Source
from idg_lightning.data.corpus import Post
from idg_lightning.draw.terminal import print_flip, print_highlights, print_tree
from idg_lightning.engine import Engine
from idg_lightning.evaluation.posts import NO_CACHE, Cache, ExplainedPost, check_targets, explain_posts
from idg_lightning.flipping import flip, require_decisions
from idg_lightning.formats import Record, dump
from idg_lightning.process import starting_up
from idg_lightning.progress import progress_bar
from idg_lightning.runs.cache import RunCache
from idg_lightning.runs.contract import Explaining, Origin, claim
from idg_lightning.runs.journal import Journal
from idg_lightning.runs.migration import COMMAND_LINE
from idg_lightning.runs.run import Run
from idg_lightning.runs.stored import StoredRun
from idg_lightning.text.literal import literal


def explain_source(source: Source, options: Namespace) -> int:
    """Gives the exit status."""
    for note in source.notes:
        _tell(note)
    for row, cause in source.skipped.items():
        _tell(f"skipped {row}: {cause}")
    engine, weights = _load(source, options)
    check_targets(source.posts() if options.target_column else (), engine.backend.head, options.target)
    if options.flip:
        require_decisions(engine.backend.head)
    if options.folder:
        counts = _explain_into_folder(source, engine, weights, options)
    else:
        counts = _explain(source, engine, NO_CACHE, None, options)
    return int(counts["failed"] > 0)


def _load(source: Source, options: Namespace) -> tuple[Engine, str]:
    """Also gives the weights' fingerprint, if a folder will need it."""
    given = {name: getattr(options, name) for name in METHOD_OPTIONS if getattr(options, name) is not None}
    method = make_method(options.method, given)
    default_parser = "given" if source.all_have_trees else "stanza" if method.hierarchical else "flat"
    parser = make_parser(options.parser or default_parser, options.language)
    model_options = ModelOptions(
        labels=options.model_labels,
        windows=options.pooling or options.windows,
        **{name: getattr(options, name) for name in MODEL_OPTIONS},
    )
    parser.use_device(str(choose_device(options.device)))
    parser.settings()  # a parser that cannot load stops the work before the model's download
    with starting_up():
        model, tokenizer = load_trained(options.model, language_model=options.prompt is not None)
    classes = _usable_classes(model, model_options, source.classes)
    # Loaded weights may be the file's own pages. A few typed texts are done before anybody could overwrite it.
    backend = make_backend(model, tokenizer, model_options, classes, weights_stay=not options.input)
    for sentence in backend.head.describe_renaming():
        _tell(sentence)
    return Engine(backend, parser, {options.method: method}), fingerprint(model, tokenizer) if options.folder else ""


def _usable_classes(model: Model, options: ModelOptions, classes: DataClasses) -> DataClasses:
    """An explanation needs no label, so labels of other classes than the model's do not stop it."""
    try:
        options.make_head(model.config, classes)
    except ClassMismatch as error:
        _tell(f"The file's labels are left out. {error} With --output, that needs a new folder.")
        return DataClasses(positive=None if classes.positive in classes.names else classes.positive)
    return classes


def _explain_into_folder(source: Source, engine: Engine, weights: str, options: Namespace) -> Counter[str]:
    from idg_lightning.report.page import write_page

    run = Run(options.folder)
    with run.locked():
        claim(run, Origin(COMMAND_LINE, source.fingerprint()), Explaining.of(engine, weights, options.target))
        cache = RunCache(run, engine.backend.head, "test", [options.method])
        counts = _explain(source, engine, cache, run.flips, options)
        run.write("data", {"skipped": source.skipped, "truncated": counts["cut"]})
        cache.consolidate({"test": run.posts("test")})  # written in the file's order, as even a failed post is
        if options.flip:
            _tell(f"Flips: {run.flips.path}")
        _tell(f"Report: {write_page(StoredRun(run.folder), figures=[])}")
    return counts


def _explain(source: Source, engine: Engine, cache: Cache, flips: Journal | None, options: Namespace) -> Counter[str]:
    """Print each result as it comes, and count `all` the texts, those `cut` and those that `failed`."""
    console = Console()
    counts: Counter[str] = Counter()
    cautions = Cautions(engine.backend, "--max-length")
    prints_results = options.json or not options.folder
    with progress_bar(source.n_posts, "Explaining", False if prints_results and console.is_terminal else None) as bar:
        for batch in _batches(source.posts(), engine.backend.posts_at_once):
            done = explain_posts(engine, batch, "test", options.target, cache)
            edits = _flips(engine, done, flips) if options.flip else {}
            for explained in done:
                outcome = explained.outcome
                explanation = outcome.explanations.get(options.method)
                flipped = {"flip": edits[explained.post.id]} if explained.post.id in edits else {}
                if explanation is None:
                    _tell(f"failed on {explained.post.id}: {outcome.failures[options.method]}")
                elif options.json:
                    print(dump(explanation.to_dict() | flipped).decode(), end="", flush=True)
                elif prints_results:
                    console.print(end="\n" if counts["all"] else "")
                    print_tree(explanation.view(), console)
                    print_highlights([phrase.text for phrase in explanation.highlights()], explanation.label, console)
                    if flipped:
                        print_flip(flipped["flip"], console)
                counts.update(all=1, cut=outcome.encoded.is_cut, failed=explanation is None)
                cautions.add(outcome)
            bar.update(len(batch))
    for sentence in cautions.sentences():
        _tell(sentence)
    return counts


def _flips(engine: Engine, posts: list[ExplainedPost], journal: Journal | None) -> dict[str, Record | None]:
    """By id, for the posts that were explained. Those that the journal has are not searched again."""
    outcomes = {one.post.id: one.outcome for one in posts if one.outcome.explanations}
    known = {post_id: journal[post_id]["flip"] for post_id in outcomes if journal is not None and post_id in journal}
    lacking = [post_id for post_id in outcomes if post_id not in known]
    edits = flip(engine.backend, [outcomes[post_id] for post_id in lacking]) if lacking else []
    found = {post_id: edit.to_dict() if edit else None for post_id, edit in zip(lacking, edits, strict=True)}
    if journal is not None:
        journal.append([{"id": post_id, "flip": record} for post_id, record in found.items()])
    return known | found


def _batches(posts: Iterator[Post], size: int) -> Iterator[list[Post]]:
    while batch := list(islice(posts, size)):
        yield batch


def _tell(message: str) -> None:
    print(literal(message), file=sys.stderr)
