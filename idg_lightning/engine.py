"""From texts to explanations: the one route that the study, the Python API and `idg-explain` all take."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np

from idg_lightning.errors import first_line
from idg_lightning.explainers import Attribution, Method
from idg_lightning.explanation import Explanation, Phrase
from idg_lightning.scoring.scorer import Case, Scorer
from idg_lightning.text.parsers import Parser
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Text

CHUNK_TOKENS = 1024
"""Texts are explained together up to this many tokens on a CPU, since each holds its gradients meanwhile."""


@dataclass
class Request:
    text: Text
    tree: Tree | None = None
    target: int | None = None
    id: str | None = None
    methods: Sequence[str] | None = None
    """Those still wanted; all by default."""


@dataclass
class Outcome:
    """Each wanted method has an explanation or the cause of its failure."""

    probabilities: list[float] | None
    explanations: dict[str, Explanation] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class Engine:
    def __init__(self, scorer: Scorer, parser: Parser, methods: Mapping[str, Method]) -> None:
        self.scorer, self.parser, self.methods = scorer, parser, methods
        self.settings = {name: method.settings(scorer) for name, method in methods.items()}
        self.seconds = dict.fromkeys(["parsing", *methods], 0.0)
        """Time so far. The shared integral counts for the first method that needs each node."""

    def explain(self, requests: Sequence[Request]) -> list[Outcome]:
        """One outcome for each request, in order. A text that fails does not stop the others."""
        encoded = self.scorer.encode([request.text for request in requests])
        readable = [index for index, text in enumerate(encoded) if len(text.ids)]
        outcomes = [Outcome(None) for _ in requests]
        cases = {}
        for index, row in zip(readable, self.scorer.predict([encoded[index] for index in readable]), strict=True):
            if np.isfinite(row).all():
                outcomes[index].probabilities = row.tolist()
                target = requests[index].target
                cases[index] = Case(encoded[index], int(row.argmax()) if target is None else target)
        for index, request in enumerate(requests):
            if index not in cases:
                cause = "the model's output is not finite" if index in readable else "the text has no tokens"
                outcomes[index].failures = dict.fromkeys(self._wanted(request), cause)
        waiting = sorted((i for i in cases if self._wanted(requests[i])), key=lambda i: len(encoded[i].ids))
        budget = max(CHUNK_TOKENS, self.scorer.fast.token_budget // 4)
        while waiting:
            size = max(1, int((np.cumsum([len(encoded[i].ids) for i in waiting[:budget]]) <= budget).sum()))
            chunk, waiting = waiting[:size], waiting[size:]
            self._explain([(requests[index], cases.pop(index), outcomes[index]) for index in chunk])
        return outcomes

    @contextmanager
    def _timing(self, task: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[task] += perf_counter() - start

    def _wanted(self, request: Request) -> Sequence[str]:
        return list(self.methods) if request.methods is None else request.methods

    def _explain(self, jobs: list[tuple[Request, Case, Outcome]]) -> None:
        seen = [request.text.first(case.encoded.n_seen) for request, case, _ in jobs if request.tree is None]
        with self._timing("parsing"):
            parsed = iter(self._parse(seen) if seen else [])
        ready = []
        for request, case, outcome in jobs:
            tree = request.tree.first(case.encoded.n_seen) if request.tree else next(parsed)
            if isinstance(tree, Tree):
                ready.append((request, case, outcome, tree))
            else:
                outcome.failures = dict.fromkeys(self._wanted(request), tree)
        for name, method in self.methods.items():
            own = [job for job in ready if name in self._wanted(job[0])]
            if not own:
                continue
            with self._timing(name):
                attributions = method.attribute(self.scorer, [job[1] for job in own], [job[3] for job in own])
            for (request, case, outcome, tree), attribution in zip(own, attributions, strict=True):
                if np.isfinite([*attribution.scores, *attribution.word_scores(tree), attribution.error or 0]).all():
                    outcome.explanations[name] = self._assemble(name, request, case, outcome, tree, attribution)
                else:
                    outcome.failures[name] = f"{name} gave a score that is not finite"

    def _parse(self, texts: list[Text]) -> Sequence[Tree | str]:
        """A tree for each text, or why there is none. One bad text costs a parser its batch, so retry singly."""
        self.parser.settings()  # a parser that cannot load is not one text's failure
        try:
            return self.parser.parse(texts, self.scorer.word_vectors)
        except OSError:
            raise
        except Exception as error:
            if len(texts) == 1:
                return [f"the parse failed: {first_line(error)}"]
        return [self._parse([text])[0] for text in texts]

    def _assemble(
        self, name: str, request: Request, case: Case, outcome: Outcome, tree: Tree, attribution: Attribution
    ) -> Explanation:
        text, scores = request.text, attribution.scores.tolist()
        values = np.abs(attribution.scores) if attribution.values is None else attribution.values
        interactions: Any = (
            [None] * len(scores) if attribution.interactions is None else attribution.interactions.tolist()
        )
        nodes = zip(tree.spans, values.tolist(), scores, interactions, strict=True)
        assert outcome.probabilities is not None
        return Explanation(
            text=text.string,
            words=list(text.words),
            offsets=list(text.spans),
            n_seen=tree.n_words,
            label=self.scorer.head.labels[case.target],
            probability=outcome.probabilities[case.target],
            word_scores=attribution.word_scores(tree).tolist() + [0.0] * (len(text) - tree.n_words),
            phrases=[Phrase(a, b, text.phrase(a, b), *numbers) for (a, b), *numbers in nodes],
            method=name,
            settings={
                **self.settings[name],
                "parser": "given" if request.tree else self.parser.name,
                "precision": self.scorer.precision,
            },
            converged=bool(attribution.converged),
            error=attribution.error,
            model_calls=attribution.model_calls,
            id=request.id,
        )
