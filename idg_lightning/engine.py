"""From texts to explanations: the one route that every interface takes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import NamedTuple

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.backends.encoding import Encoded
from idg_lightning.errors import first_line
from idg_lightning.explainers import Attribution, Method
from idg_lightning.explanation import Explanation, Phrase
from idg_lightning.scoring.case import Case
from idg_lightning.text.parsers import Parser
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Text


@dataclass(frozen=True)
class Known:
    """Work on a text that need not be done again."""

    probabilities: list[float] | None = None
    explanations: Mapping[str, Explanation] = field(default_factory=dict)
    failures: Mapping[str, str] = field(default_factory=dict)
    """Of methods that are not tried again."""


@dataclass(frozen=True)
class Request:
    text: Text
    tree: Tree | None = None
    """In place of the parser's."""
    target: int | None = None
    id: str | None = None
    known: Known = Known()


@dataclass
class Outcome:
    """Each method that was asked for has an explanation, or the cause of its failure."""

    encoded: Encoded
    probabilities: list[float] | None
    """None if the model could not read the text. It then has no `target`."""
    target: int | None = None
    explanations: dict[str, Explanation] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class _Job(NamedTuple):
    request: Request
    outcome: Outcome
    methods: list[str]


class Engine:
    def __init__(self, backend: Backend, parser: Parser, methods: Mapping[str, Method]) -> None:
        if parser.uses_model:
            backend.with_gradients(f"The parser {parser.name}")
        self.backend = backend
        self.parser = parser
        self.methods = methods
        self.settings = {name: method.settings(backend) for name, method in methods.items()}
        self.seconds = dict.fromkeys(["parsing", *methods], 0.0)
        """Time so far. The shared integral counts for the first method that needs each node."""

    def predict(self, requests: Sequence[Request]) -> list[Outcome]:
        """Outcomes with what is known, the probabilities and the class to explain."""
        texts = self.backend.encode([request.text for request in requests])
        outcomes = []
        for request, text in zip(requests, texts, strict=True):
            known = request.known
            outcomes.append(Outcome(text, known.probabilities, None, dict(known.explanations), dict(known.failures)))
        unknown = [outcome for outcome in outcomes if outcome.probabilities is None and len(outcome.encoded.ids)]
        if unknown:
            for outcome, row in zip(unknown, self.backend.predict([one.encoded for one in unknown]), strict=True):
                outcome.probabilities = row.tolist() if np.isfinite(row).all() else None
        for request, outcome in zip(requests, outcomes, strict=True):
            if outcome.probabilities is not None:
                default = self.backend.head.default_target(outcome.probabilities)
                outcome.target = default if request.target is None else request.target
        return outcomes

    def explain(self, requests: Sequence[Request], on_done: Callable[[int], object] | None = None) -> list[Outcome]:
        """One outcome for each request, in order. A text that fails does not stop the others.

        `on_done` hears how many more texts are finished.
        """
        outcomes = self.predict(requests)
        jobs = []
        for request, outcome in zip(requests, outcomes, strict=True):
            lacking = [name for name in self.methods if name not in outcome.explanations]
            if outcome.probabilities is None:
                cause = "the model's output is not finite" if len(outcome.encoded.ids) else "the text has no tokens"
                outcome.failures |= dict.fromkeys(lacking, cause)
            elif lacking:
                jobs.append(_Job(request, outcome, lacking))
        for chunk in _chunks(jobs, self.backend.tokens_at_once):
            self._explain_together(chunk)
            if on_done:
                on_done(len(chunk))
        return outcomes

    def _explain_together(self, jobs: list[_Job]) -> None:
        """The cases hold each text's gradients and masks, for the methods to share, until all are done."""
        with self._timing("parsing"):
            trees = self._trees(jobs)
        ready = []
        for job, tree in zip(jobs, trees, strict=True):
            assert job.outcome.target is not None
            if isinstance(tree, Tree):
                ready.append((job, Case(job.outcome.encoded, job.outcome.target, job.request.id), tree))
            else:
                job.outcome.failures |= dict.fromkeys(job.methods, tree)
        for name, method in self.methods.items():
            waiting = [(job, case, tree) for job, case, tree in ready if name in job.methods]
            if not waiting:
                continue
            own_jobs, cases, own_trees = zip(*waiting, strict=True)
            with self._timing(name):
                attributions = method.attribute(self.backend, list(cases), list(own_trees))
            for job, tree, attribution in zip(own_jobs, own_trees, attributions, strict=True):
                if attribution.is_finite(tree):
                    job.outcome.explanations[name] = self._assemble(name, job, tree, attribution)
                else:
                    job.outcome.failures[name] = f"{name} gave a score that is not finite"

    def _trees(self, jobs: list[_Job]) -> list[Tree | str]:
        """Over the words that the model reads."""
        unparsed = [job.request.text.first(job.outcome.encoded.n_seen) for job in jobs if job.request.tree is None]
        parsed = iter(self._parse(unparsed) if unparsed else [])
        trees: list[Tree | str] = []
        for request, outcome, _ in jobs:
            trees.append(request.tree.first(outcome.encoded.n_seen) if request.tree else next(parsed))
        return trees

    def _parse(self, texts: list[Text]) -> Sequence[Tree | str]:
        """A tree for each text, or why there is none. One bad text costs a parser its batch, so retry singly."""
        self.parser.settings()  # a parser that cannot load is not one text's failure
        try:
            return self.parser.parse(texts, self.backend.word_vectors)
        except OSError:
            raise
        except Exception as error:
            if len(texts) == 1:
                return [f"the parse failed: {first_line(error)}"]
        return [self._parse([text])[0] for text in texts]

    def _assemble(self, name: str, job: _Job, tree: Tree, attribution: Attribution) -> Explanation:
        request, outcome, _ = job
        assert outcome.probabilities is not None and outcome.target is not None
        text = request.text
        unseen_scores = [0.0] * (len(text) - tree.n_words)
        parser = "given" if request.tree else self.parser.name
        return Explanation(
            text=text.string,
            words=list(text.words),
            offsets=list(text.spans),
            n_seen=tree.n_words,
            label=self.backend.head.labels[outcome.target],
            probability=outcome.probabilities[outcome.target],
            predicted=self.backend.head.predicted(outcome.probabilities),
            word_scores=attribution.word_scores(tree).tolist() + unseen_scores,
            phrases=_phrases(text, tree, attribution),
            method=name,
            settings={**self.settings[name], "parser": parser, "precision": self.backend.precision},
            converged=bool(attribution.converged),
            error=attribution.error,
            model_calls=attribution.model_calls,
            id=request.id,
        )

    @contextmanager
    def _timing(self, task: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[task] += perf_counter() - start


def _chunks(jobs: list[_Job], budget: int) -> Iterator[list[_Job]]:
    """Texts of similar length, up to `budget` tokens together."""
    chunk: list[_Job] = []
    tokens = 0
    for job in sorted(jobs, key=lambda job: len(job.outcome.encoded.ids)):
        length = len(job.outcome.encoded.ids)
        if chunk and tokens + length > budget:
            yield chunk
            chunk = []
            tokens = 0
        chunk.append(job)
        tokens += length
    if chunk:
        yield chunk


def _phrases(text: Text, tree: Tree, attribution: Attribution) -> list[Phrase]:
    values = np.abs(attribution.scores) if attribution.values is None else attribution.values
    columns = []
    for numbers in (values, attribution.scores, attribution.interactions, attribution.pushes):
        columns.append([None] * len(tree.spans) if numbers is None else numbers.tolist())
    phrases = []
    for (start, end), *numbers in zip(tree.spans, *columns, strict=True):
        phrases.append(Phrase(start, end, text.phrase(start, end), *numbers))
    return phrases
