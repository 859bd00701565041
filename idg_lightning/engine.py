"""From texts to explanations: the one route that every interface takes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from time import perf_counter
from typing import NamedTuple

import numpy as np

from idg_lightning.backends.base import Backend, GradientBackend
from idg_lightning.backends.encoding import Encoded
from idg_lightning.classes import NO_OUTPUT
from idg_lightning.errors import UserError, first_line
from idg_lightning.explainers import Attribution, Method
from idg_lightning.explainers.windows import WindowResult, join_windows
from idg_lightning.explanation import Explanation, Phrase
from idg_lightning.scoring.case import Case
from idg_lightning.text.parsers import Parser
from idg_lightning.text.rewording import reword_tree
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Text

FEWEST_TOKENS_AT_ONCE = 1024
KEEPING_DIVISOR = 8
"""Where each node's gradient is kept, this many times fewer tokens are explained together."""


@dataclass(frozen=True)
class Known:
    """Work on a text that need not be done again."""

    probabilities: list[float] | None = None
    explanations: Mapping[str, Explanation] = field(default_factory=dict)
    failures: Mapping[str, str] = field(default_factory=dict)
    """Of methods that are not tried again."""
    answer_share: float | None = None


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
    answer_share: float | None = None

    @property
    def why_unread(self) -> str:
        """Why there are no probabilities."""
        if len(self.encoded.ids):
            return "the model's output is not finite"
        return self.encoded.fault or "the text has no tokens"


class _Job(NamedTuple):
    request: Request
    outcome: Outcome
    methods: list[str]

    def case(self, encoded: Encoded, budget_share: float = 1.0) -> Case:
        assert self.outcome.target is not None
        return Case(encoded, self.outcome.target, self.request.id, budget_share)


class _Task(NamedTuple):
    case: Case
    tree: Tree
    methods: list[str]


class Engine:
    def __init__(self, backend: Backend, parser: Parser, methods: Mapping[str, Method]) -> None:
        self.backend = backend
        self.parser = parser
        self.methods = methods
        self.settings = {name: method.settings(backend) for name, method in methods.items()}
        if parser.uses_model:
            backend.with_gradients(f"The parser {parser.name}")
        if isinstance(backend, GradientBackend):
            parser.use_device(str(backend.device))
        self.backend_settings = backend.settings()
        self.seconds = dict.fromkeys(["parsing", *methods], 0.0)
        """Time so far. The shared integral counts for the first method that needs each node."""

    def predict(self, requests: Sequence[Request]) -> list[Outcome]:
        """Outcomes with what is known, the probabilities and the class to explain."""
        texts = self.backend.encode([request.text for request in requests])
        outcomes = [_outcome_so_far(text, request.known) for request, text in zip(requests, texts, strict=True)]
        unknown = [outcome for outcome in outcomes if outcome.probabilities is None and len(outcome.encoded.ids)]
        if unknown:
            probabilities, answer_shares = self.backend.predict([one.encoded for one in unknown])
            for row, outcome in enumerate(unknown):
                if np.isfinite(probabilities[row]).all():
                    outcome.probabilities = probabilities[row].tolist()
                    outcome.answer_share = None if answer_shares is None else float(answer_shares[row])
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
                outcome.failures |= dict.fromkeys(lacking, outcome.why_unread)
            elif lacking:
                jobs.append(_Job(request, outcome, lacking))
        budget = self.backend.tokens_at_once
        if any(method.keeps_more for method in self.methods.values()):
            budget //= KEEPING_DIVISOR
        for chunk in _chunks(jobs, max(budget, FEWEST_TOKENS_AT_ONCE)):
            self._explain_together(chunk)
            if on_done:
                on_done(len(chunk))
        return outcomes

    def _explain_together(self, jobs: list[_Job]) -> None:
        with self._timing("parsing"):
            trees = self._trees(jobs)
        ready = []
        for job, tree in zip(jobs, trees, strict=True):
            if isinstance(tree, str):
                job.outcome.failures |= dict.fromkeys(job.methods, tree)
            elif job.outcome.encoded.windows:
                self._keep(job, tree, self._attribute_by_window(job, tree))
            else:
                ready.append((job, tree))
        tasks = [_Task(job.case(job.outcome.encoded), tree, job.methods) for job, tree in ready]
        for (job, tree), attributions in zip(ready, self._attribute(tasks), strict=True):
            self._keep(job, tree, attributions)

    def _attribute(self, tasks: Sequence[_Task]) -> list[dict[str, Attribution]]:
        """The cases hold each text's gradients and masks, for the methods to share, until all are done."""
        results: list[dict[str, Attribution]] = [{} for _ in tasks]
        for name, method in sorted(self.methods.items(), key=lambda item: not item[1].keeps_more):
            waiting = [index for index, task in enumerate(tasks) if name in task.methods]
            if not waiting:
                continue
            with self._timing(name):
                attributions = self._attribute_with(method, [tasks[index] for index in waiting])
            for index, attribution in zip(waiting, attributions, strict=True):
                results[index][name] = attribution
        return results

    def _attribute_with(self, method: Method, tasks: Sequence[_Task]) -> list[Attribution]:
        """A text on which fp16 overflows is done again in fp32."""
        attributions = method.attribute(self.backend, [task.case for task in tasks], [task.tree for task in tasks])
        if (wide := self.backend.with_full_range()) is not self.backend:
            failed = [index for index, task in enumerate(tasks) if not attributions[index].is_finite(task.tree)]
            cases = [tasks[index].case.afresh() for index in failed]
            redone = method.attribute(wide, cases, [tasks[index].tree for index in failed]) if failed else []
            for index, attribution in zip(failed, redone, strict=True):
                attributions[index] = attribution
        return attributions

    def _attribute_by_window(self, job: _Job, tree: Tree) -> dict[str, Attribution]:
        """A window at a time, so that time grows with the text's length, and memory hardly."""
        by_window = [name for name in job.methods if self.methods[name].by_window]
        at_once = [name for name in job.methods if name not in by_window]
        (attributions,) = self._attribute([_Task(job.case(job.outcome.encoded), tree, at_once)])
        results = defaultdict(list)
        encoded = job.outcome.encoded
        budget_share = len(encoded.ids) / sum(len(window.encoded.ids) for window in encoded.windows)
        for window in encoded.windows:
            window_tree = tree.part(*window.words)
            (of_window,) = self._attribute([_Task(job.case(window.encoded, budget_share), window_tree, by_window)])
            for name, attribution in of_window.items():
                results[name].append(WindowResult(window, window_tree, attribution))
        return attributions | {name: join_windows(tree, own) for name, own in results.items()}

    def _keep(self, job: _Job, tree: Tree, attributions: Mapping[str, Attribution]) -> None:
        for name, attribution in attributions.items():
            if attribution.is_finite(tree):
                job.outcome.explanations[name] = self._assemble(name, job, tree, attribution)
            else:
                job.outcome.failures[name] = f"{name} gave a score that is not finite"

    def _trees(self, jobs: list[_Job]) -> list[Tree | str]:
        """Over the words that the model reads, or why there is none. Each text of a pair is parsed on its own."""
        known = [_known_tree(job) for job in jobs]
        sides = [[] if tree else _seen_sides(job.outcome.encoded) for job, tree in zip(jobs, known, strict=True)]
        unparsed = list(chain.from_iterable(sides))
        parsed = iter(self._parse(unparsed) if unparsed else [])
        trees: list[Tree | str] = []
        for tree, own_sides in zip(known, sides, strict=True):
            parts = list(islice(parsed, len(own_sides)))
            failure = next((part for part in parts if isinstance(part, str)), None)
            trees.append(tree or failure or Tree.join([part for part in parts if isinstance(part, Tree)]))
        return trees

    def _parse(self, texts: list[Text]) -> Sequence[Tree | str]:
        """A tree for each text, or why there is none. One bad text costs a parser its batch, so retry singly."""
        self.parser.settings()  # a parser that cannot load is not one text's failure
        try:
            return self.parser.parse(texts, self._word_vectors)
        except OSError:
            raise
        except Exception as error:
            if len(texts) == 1:
                return [f"the parse failed: {first_line(error)}"]
        return [self._parse([text])[0] for text in texts]

    def _word_vectors(self, texts: Sequence[Text], depth: float) -> list[np.ndarray]:
        return self.backend.with_gradients(f"The parser {self.parser.name}").word_vectors(texts, depth)

    def _assemble(self, name: str, job: _Job, tree: Tree, attribution: Attribution) -> Explanation:
        request, outcome, _ = job
        assert outcome.probabilities is not None and outcome.target is not None
        head = self.backend.head
        encoded = outcome.encoded
        text = encoded.text
        unseen_scores = [0.0] * (len(text) - tree.n_words)
        settings = {**self.settings[name], "parser": "given" if request.tree else self.parser.name}
        settings.setdefault("precision", self.backend.precision)
        settings |= {key: self.backend_settings[key] for key in ("windows", "fixed") if key in self.backend_settings}
        if head.regression and "output" in settings:
            settings["output"] = "score"
        by_absence = head.columns[outcome.target] == NO_OUTPUT and outcome.target in head.decide(outcome.probabilities)
        return Explanation(
            text=text.string,
            second_start=text.second_start,
            words=list(text.words),
            offsets=list(text.spans),
            n_seen=tree.n_words,
            unseen_in_first=encoded.unseen_in_first or None,
            n_windows=len(encoded.windows) or None,
            unknown_words=self.backend.unknown_words(encoded) or None,
            label=head.labels[outcome.target],
            probability=None if head.regression else outcome.probabilities[outcome.target],
            output=outcome.probabilities[outcome.target] if head.regression else None,
            answer_share=outcome.answer_share,
            predicted=head.predicted(outcome.probabilities),
            decided_by_absence=by_absence or None,
            word_scores=attribution.word_scores(tree).tolist() + unseen_scores,
            phrases=_phrases(text, tree, attribution),
            method=name,
            settings=settings,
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


def _outcome_so_far(text: Encoded, known: Known) -> Outcome:
    return Outcome(text, known.probabilities, None, dict(known.explanations), dict(known.failures), known.answer_share)


def _known_tree(job: _Job) -> Tree | None:
    """That of an earlier explanation, so that all methods share one, or else the one that came with the text."""
    request, outcome, _ = job
    for explanation in request.known.explanations.values():
        if tuple(explanation.offsets) != outcome.encoded.text.spans:
            raise UserError(f"The stored explanation of {request.id} has other words. Use another folder.")
        return explanation.tree
    if request.tree is None:
        return None
    return reword_tree(request.tree, request.text, outcome.encoded.text).part(0, outcome.encoded.n_seen)


def _seen_sides(encoded: Encoded) -> list[Text]:
    return [encoded.text.part(start, min(end, encoded.n_seen)) for start, end in encoded.text.sides()]


def _chunks(jobs: list[_Job], budget: int) -> Iterator[list[_Job]]:
    """Texts of similar length that take up to `budget` tokens, if all were as long as the longest."""
    chunk: list[_Job] = []
    for job in sorted(jobs, key=lambda job: len(job.outcome.encoded.ids)):
        if chunk and (len(chunk) + 1) * len(job.outcome.encoded.ids) > budget:
            yield chunk
            chunk = []
        chunk.append(job)
    if chunk:
        yield chunk


def _phrases(text: Text, tree: Tree, attribution: Attribution) -> list[Phrase]:
    values = np.abs(attribution.scores) if attribution.values is None else attribution.values
    columns = []
    for numbers in (values, attribution.scores, attribution.interactions, attribution.pushes):
        columns.append([None] * len(tree.spans) if numbers is None else numbers.tolist())
    estimated = [False] * len(tree.spans) if attribution.estimated is None else attribution.estimated.tolist()
    starts, ends = zip(*tree.spans, strict=True)
    offsets = list(map(text.characters, starts, ends, strict=True))
    strings = [text.string[first:last] for first, last in offsets]
    return list(map(Phrase._make, zip(starts, ends, strings, *columns, offsets, estimated, strict=True)))
