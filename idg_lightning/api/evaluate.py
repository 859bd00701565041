"""A benchmark in one call: the study's stages, with no Hydra, Trainer or folder."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from idg_lightning.api.explainer import Explainer, Target, warn_of
from idg_lightning.api.inputs import Input, is_one_class, one_for_each
from idg_lightning.api.models import backend_of_model, is_pipeline, load, split_options
from idg_lightning.api.names import make_method, make_parser, name_of
from idg_lightning.api.posts import corpus_of
from idg_lightning.api.results import Results
from idg_lightning.backends.base import Backend, GradientBackend
from idg_lightning.classes import Head
from idg_lightning.data.corpus import Post
from idg_lightning.engine import Engine
from idg_lightning.errors import UserError
from idg_lightning.evaluation.evaluation import Evaluation
from idg_lightning.evaluation.posts import ExplainedPost, check_targets, explain_posts
from idg_lightning.evaluation.protocol import EvaluationProtocol
from idg_lightning.explainers import GivenScores, Method
from idg_lightning.explainers.given import to_word_scores
from idg_lightning.progress import progress_bar
from idg_lightning.text.parsers import Parser

Methods = Sequence[str | Method] | Mapping[str, str | Method]


def evaluate(
    model: Explainer | str | Path | Any,
    texts: Iterable[Input],
    methods: Methods | None = None,
    scores: Mapping[str, Iterable[Any]] | None = None,
    labels: Iterable[Any] | None = None,
    rationales: Iterable[Any] | None = None,
    *,
    target: Target | Iterable[Target] = None,
    classes: Sequence[str] | None = None,
    positive: str | None = None,
    positive_output: str | None = None,
    trees: Iterable[str] | None = None,
    groups: Iterable[Any] | None = None,
    parser: str | Parser | None = None,
    protocol: str = "thesis",
    removal: str = "auto",
    high_order: Sequence[str] | None = None,
    normalised: bool = False,
    rationale_form: str = "auto",
    language: str = "en",
    progress: bool | None = None,
    **options: Any,
) -> Results:
    """Explain `texts` with each method, and measure all of them on the same texts.

    Args:
        model: an `Explainer`, a Hugging Face name or folder, or a transformers pipeline.
        methods: names or `Method` objects, or a dict that names them. By default the explainer's method, or `idg` and
            `ig`; and `random`.
        scores: by name, scores that were computed elsewhere, for the class that is explained here. For each text: one
            a word, one a token, or (start, end, score) for spans of characters.
        labels: each text's true class, by name or index. With them, misclassified texts are left out.
        rationales: each text's human rationale, in any form that a file may have. With them comes plausibility.
        target: the class to explain, for all texts or for each; by default the predicted one.
        classes, positive, positive_output: as the study's `data.classes`, `data.positive` and `model.positive`.
        groups: each text's group, or a list of groups. With them come the classifier's rates by group.
        parser: by default the one chosen for the explainer, or else `induced`.
        removal: how faithfulness removes a word; by default `pad`, or `delete` for a model without a pad token.
        normalised: also say where each method lies between the worst and the best order of a text's words.
        options: for a model that is no `Explainer`: `threshold`, `precision`, `device`, `max_length` and the like.
    """
    lists = {"labels": labels, "rationales": rationales, "trees": trees, "groups": groups}
    corpus = corpus_of(texts, lists, classes, rationale_form)
    posts = corpus.splits["test"]
    own_backend = _backend(model, options if isinstance(model, Explainer) else _with_positive(options, positive))
    backend = own_backend.for_data(corpus.data_classes().with_positive(positive), positive_output)
    if not is_one_class(target):
        posts = _targeting(posts, one_for_each("targets", target, len(posts)), backend.head)
    if scores and target is None and backend.head.sigmoid:
        posts = _targeting_most_probable(posts, own_backend)
    chosen = _methods(model, methods)
    chosen |= _given_scores(scores or {}, chosen, posts, backend)
    if not chosen:
        raise UserError("There is nothing to evaluate. Give methods, scores or both.")
    shared_target: Any = target if is_one_class(target) else None
    check_targets(posts, backend.head, shared_target)
    engine = Engine(backend, _parser(model, parser, trees is not None, backend, language), chosen)
    evaluation = Evaluation(backend, list(chosen), EvaluationProtocol(protocol, removal, high_order, normalised))

    explained: dict[int, ExplainedPost] = {}
    by_length = sorted(range(len(posts)), key=lambda position: len(posts[position].text))
    with progress_bar(len(posts), "Evaluating", progress) as bar:
        for start in range(0, len(posts), backend.posts_at_once):
            positions = by_length[start : start + backend.posts_at_once]
            batch = explain_posts(engine, [posts[position] for position in positions], target=shared_target)
            evaluation.add_predictions("test", batch)
            evaluation.add_explanations(backend, batch, positions)
            explained.update(zip(positions, batch, strict=True))
            bar.update(len(batch))

    outcomes = [explained[position].outcome for position in range(len(posts))]
    warn_of(outcomes, backend, stacklevel=3)
    metrics = evaluation.compute("test", engine.parser.settings())
    if metrics["failed"] == len(posts):
        raise UserError(f"Every text failed: {'; '.join(metrics['skipped'])}")
    explanations = {name: [outcome.explanations.get(name) for outcome in outcomes] for name in chosen}
    return Results(metrics, explanations)


def _with_positive(options: dict[str, Any], positive: str | None) -> dict[str, Any]:
    """A threshold needs to know its class at once. Otherwise the class may be one that only the labels name."""
    return {**options, "positive": positive} if "threshold" in options else options


def _targeting(posts: Sequence[Post], targets: Sequence[Target], head: Head) -> list[Post]:
    names = [None if target is None else head.labels[head.index(target)] for target in targets]
    return [replace(post, target=name) for post, name in zip(posts, names, strict=True)]


def _targeting_most_probable(posts: Sequence[Post], backend: Backend) -> list[Post]:
    """The class that scores from elsewhere are for, whichever classes the labels speak of."""
    probabilities, _ = backend.predict(backend.encode([post.text for post in posts]))
    return [
        replace(post, target=backend.head.labels[row.argmax()]) for post, row in zip(posts, probabilities, strict=True)
    ]


def _backend(model: Any, options: dict[str, Any]) -> Backend:
    if isinstance(model, Explainer):
        if options:
            raise UserError(f"Give {', '.join(options)} to the Explainer itself.")
        return model.engine.backend
    model_options, unknown = split_options(options)
    if unknown:
        raise UserError(f"evaluate has no option {next(iter(unknown))}. Give a method's to its object: IG(n_steps=50).")
    if is_pipeline(model):
        return backend_of_model(model, None, model_options)
    if not isinstance(model, str | Path):
        raise UserError("Give a model's name, a pipeline, Explainer(model, tokenizer) or Explainer.from_function(...).")
    return backend_of_model(*load(model, model_options), {"device": "auto", **model_options})


def _methods(model: Any, methods: Methods | None) -> dict[str, Method]:
    """The name of an explainer's own method stands for that method, with its options."""
    own = model.engine.methods if isinstance(model, Explainer) else {}
    if methods is None:
        methods = list(dict.fromkeys([*(own or ("idg", "ig")), "random"]))
    if isinstance(methods, str | Method):
        methods = [methods]
    named = methods.items() if isinstance(methods, Mapping) else [(name_of(method), method) for method in methods]
    chosen = {}
    for name, method in named:
        if name in chosen:
            raise UserError(f"Two methods are named {name}. Name them in a dict: methods={{'a': ..., 'b': ...}}.")
        chosen[name] = own[method] if isinstance(method, str) and method in own else make_method(method, {})
    return chosen


def _given_scores(
    scores: Mapping[str, Iterable[Any]], taken: Mapping[str, Method], posts: Sequence[Post], backend: Backend
) -> dict[str, Method]:
    if not isinstance(scores, Mapping):
        raise UserError("Give scores a name: scores={'mine': [...]}.")
    texts = backend.encode([post.text for post in posts]) if scores else []
    methods: dict[str, Method] = {}
    for name, by_text in scores.items():
        if name in taken:
            raise UserError(f"{name} names both a method and scores. Rename the scores.")
        by_word = to_word_scores(name, list(by_text), texts)
        methods[name] = GivenScores(word_scores={post.id: own for post, own in zip(posts, by_word, strict=True)})
    return methods


def _parser(model: Any, parser: str | Parser | None, has_trees: bool, backend: Backend, language: str) -> Parser:
    if has_trees:
        if parser not in (None, "given"):
            raise UserError("trees and parser both say where the trees come from. Give one.")
        parser = "given"
    if parser is None and isinstance(model, Explainer) and model.parser_was_chosen:
        return model.engine.parser
    return make_parser(parser or ("induced" if isinstance(backend, GradientBackend) else "right"), language)
