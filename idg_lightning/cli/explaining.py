"""What `idg-explain` does with its posts."""

from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from itertools import batched

from rich.console import Console

from idg_lightning.cautions import Cautions
from idg_lightning.cli.further import explain_other_classes, flips_of
from idg_lightning.cli.loading import load_engine
from idg_lightning.cli.messages import tell
from idg_lightning.cli.source import Source
from idg_lightning.draw.terminal import print_view
from idg_lightning.engine import Engine
from idg_lightning.evaluation.posts import NO_CACHE, Cache, ExplainedPost, check_targets, explain_posts
from idg_lightning.flipping import require_decisions
from idg_lightning.formats import dump
from idg_lightning.progress import progress_bar
from idg_lightning.runs.cache import RunCache
from idg_lightning.runs.contract import Explaining, Origin, claim
from idg_lightning.runs.migration import COMMAND_LINE
from idg_lightning.runs.run import Run


def explain_source(source: Source, options: Namespace) -> int:
    """Gives the exit status."""
    for note in source.notes:
        tell(note)
    for row, cause in source.skipped.items():
        tell(f"skipped {row}: {cause}")
    engine, weights = load_engine(source, options)
    check_targets(source.posts() if options.target_column else (), engine.backend.head, options.target)
    if options.flip:
        require_decisions(engine.backend.head)
    if options.folder:
        counts = _explain_into_folder(source, engine, weights, options)
    else:
        counts = _explain_and_audit(source, engine, NO_CACHE, None, options)
    return int(counts["failed"] > 0)


def _explain_into_folder(source: Source, engine: Engine, weights: str, options: Namespace) -> Counter[str]:
    from idg_lightning.report.decisions import write_decisions
    from idg_lightning.report.page import write_page
    from idg_lightning.runs.stored import StoredRun

    run = Run(options.folder)
    with run.locked():
        claim(run, Origin(COMMAND_LINE, source.fingerprint()), Explaining.of(engine, weights, options.target))
        cache = RunCache(run, engine.backend.head, "test", [options.method])
        counts = _explain_and_audit(source, engine, cache, run, options)
        run.write("data", {"skipped": source.skipped, "truncated": counts["cut"]})
        cache.consolidate({"test": run.posts("test")})  # written in the file's order, as even a failed post is
        if options.flip:
            tell(f"Flips: {run.flips.path}")
        stored = StoredRun(run.folder)
        tell(f"Decisions: {write_decisions(stored)}")
        tell(f"Report: {write_page(stored, figures=[])}")
    return counts


def _explain_and_audit(
    source: Source, engine: Engine, cache: Cache, run: Run | None, options: Namespace
) -> Counter[str]:
    """Count `all` the texts, those `cut` and those that `failed`."""
    if not options.swap and not source.has_groups:  # an audit's imports would slow the start
        return _explain(source, engine, cache, run, options, on_post=None)

    from idg_lightning.cli.audits import Audits

    audits = Audits(engine, source, run)
    if options.swap:
        audits.swap(options.swap, options.target)
    counts = _explain(source, engine, cache, run, options, audits.add if source.has_groups else None)
    audits.finish(prints=not options.json)
    return counts


def _explain(
    source: Source,
    engine: Engine,
    cache: Cache,
    run: Run | None,
    options: Namespace,
    on_post: Callable[[ExplainedPost], None] | None,
) -> Counter[str]:
    """Print each result as it comes."""
    console = Console()
    counts: Counter[str] = Counter()
    cautions = Cautions(engine.backend, "--max-length")
    prints_results = options.json or not options.folder
    with progress_bar(source.n_posts, "Explaining", False if prints_results and console.is_terminal else None) as bar:
        for batch in batched(source.posts(), engine.backend.posts_at_once, strict=False):
            done = explain_posts(engine, batch, "test", options.target, cache)
            edits = flips_of(engine, done, run) if options.flip else {}
            if run and options.each_class:
                counts["failed"] += explain_other_classes(engine, done, options.method, run)
            for explained in done:
                outcome = explained.outcome
                explanation = outcome.explanations.get(options.method)
                if explanation and options.flip:
                    explanation = explanation.with_flip(edits[explained.post.id])
                if explanation is None:
                    tell(f"failed on {explained.post.id}: {outcome.failures[options.method]}")
                elif options.json:
                    print(dump(explanation.to_dict()).decode(), end="", flush=True)
                elif prints_results:
                    console.line(1 if counts["all"] else 0)
                    print_view(explanation.view(), console, options.all_phrases)
                counts.update(all=1, cut=outcome.encoded.is_cut, failed=explanation is None)
                cautions.add(outcome)
                if on_post:
                    on_post(explained)
            bar.update(len(batch))
    for sentence in cautions.sentences():
        tell(sentence)
    return counts
