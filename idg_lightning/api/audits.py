"""Audits of a model, as pandas tables: by group, by term swaps, and against another model."""

from __future__ import annotations  # so that inspect.signature needs no TYPE_CHECKING import

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from idg_lightning.api.explainer import Explainer, Target, warn_of
from idg_lightning.api.inputs import Input, about_text, list_of_texts, to_text
from idg_lightning.api.posts import corpus_of
from idg_lightning.engine import Engine, Request
from idg_lightning.errors import UserError
from idg_lightning.evaluation import swaps
from idg_lightning.evaluation.groups import group_scores
from idg_lightning.evaluation.predictions import Prediction
from idg_lightning.progress import progress_bar
from idg_lightning.report.changes import Changes, Flipped, MovedWord
from idg_lightning.runs.stored import StoredRun
from idg_lightning.text.terms import Terms

if TYPE_CHECKING:
    from pandas import DataFrame


class Comparison(NamedTuple):
    decisions: DataFrame
    """A row for each text whose decision flipped."""
    words: DataFrame
    """A row for each word, with its mean push in each run. Those that moved most come first."""
    findings: list[str]


def compare_groups(
    explainer: Explainer,
    texts: Iterable[Input],
    groups: Iterable[Any],
    labels: Iterable[Any] | None = None,
    *,
    classes: Sequence[str] | None = None,
    positive: str | None = None,
    positive_output: str | None = None,
) -> DataFrame:
    """A row for each class (`label`), `group` and `metric`, with its `mean`, `low`, `high` and `n`.

    Each text has a group, a list of groups, or None. Without `labels`, the one metric is the share `flagged`. With them
    come the error rates and the bias AUCs. The keywords are those of `evaluate`.
    """
    from pandas import DataFrame

    corpus = corpus_of(texts, {"groups": groups, "labels": labels}, classes)
    posts = corpus.splits["test"]
    backend = explainer.engine.backend.for_data(corpus.data_classes().with_positive(positive), positive_output)
    if backend.head.regression:
        raise UserError("This model gives a score and decides nothing, so it has no rates to compare.")
    if not any(post.groups for post in posts):
        raise UserError("No text has a group. Give each its group's name, or a list of names.")
    outcomes = Engine(backend, explainer.engine.parser, {}).predict([Request(post.text) for post in posts])
    warn_of(outcomes, backend, stacklevel=3)
    predictions = []
    for post, outcome in zip(posts, outcomes, strict=True):
        if outcome.probabilities is None:
            raise UserError(f"{post.id}: The model cannot read the text: {outcome.why_unread}.")
        predictions.append(Prediction.of(post, outcome.probabilities, backend.head))
    rows = []
    for label, by_group in group_scores(predictions, backend.head).items():
        for group, scores in by_group.items():
            rows += [{"label": label, "group": group, "metric": name, **one} for name, one in scores.items()]
    return DataFrame(rows)


def swap_terms(
    explainer: Explainer,
    texts: Iterable[Input],
    terms: Iterable[str],
    target: Target = None,
    progress: bool | None = None,
) -> DataFrame:
    """Put each term in the others' places in `texts`, and rank the terms by how much they raise the probability.

    A row has a term's `effect`, the `low` and `high` ends of its 95% interval over `texts` texts, and an `example`.
    """
    from pandas import DataFrame

    strings = list_of_texts(texts)
    own_texts = []
    for place, string in enumerate(strings):
        with about_text(place, len(strings)):
            own_texts.append(to_text(string))
    chosen = Terms(terms)
    chosen.require_in(own_texts)
    index = None if target is None else explainer.engine.backend.head.index(target)
    with progress_bar(len(own_texts), "Swapping", progress) as bar:
        found = swaps.swap_terms(explainer.engine, own_texts, chosen, index, bar.update)
    return DataFrame(found["terms"]).assign(label=found["label"], texts=found["texts"], left_out=found["left_out"])


def compare_runs(first: str | Path, second: str | Path) -> Comparison:
    """Two output folders, of a study or of `idg-explain`, over the same texts."""
    from pandas import DataFrame

    changes = Changes(StoredRun(first), StoredRun(second))
    decisions = DataFrame(changes.flipped, columns=Flipped._fields)
    return Comparison(decisions, DataFrame(changes.words, columns=MovedWord._fields), changes.findings())
