"""Explaining texts from Python."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from idg_lightning.api.inputs import (
    Input,
    about_text,
    is_one_class,
    list_of_texts,
    message_about,
    one_for_each,
    to_text,
)
from idg_lightning.api.models import backend_of_function, backend_of_model, is_pipeline, load, split_options
from idg_lightning.api.names import make_method, make_parser, name_of
from idg_lightning.backends.base import Backend
from idg_lightning.backends.encoding import Tokenizer
from idg_lightning.backends.function import Predict
from idg_lightning.backends.loading import Model
from idg_lightning.cautions import Cautions
from idg_lightning.edit import Edit
from idg_lightning.engine import Engine, Outcome, Request
from idg_lightning.errors import UserError
from idg_lightning.explainers import Method
from idg_lightning.explanation import Explanation, Explanations
from idg_lightning.flipping import find_flips, require_decisions
from idg_lightning.progress import progress_bar
from idg_lightning.text.brackets import Bracketing
from idg_lightning.text.parsers import Parser

Target = str | int | None


class PartlyExplained(UserError):
    """Some text failed. `explanations` holds the work done on the others, with None for those that failed."""

    def __init__(self, message: str, explanations: Sequence[Explanation | None] = ()) -> None:
        super().__init__(message)
        self.explanations = explanations


class Explainer:
    """Explains a Hugging Face sequence classifier, pipeline or prompted language model, and leaves it as it is.

    Args:
        method: `idg`, `lrp`, `interaction` or another name in `choices.METHODS`, or a `Method` object.
        parser: `stanza`, `spacy`, `induced`, `right`, `given`, `flat`, or a `Parser` object. By default
            `stanza` for the methods that score phrases, and `flat` for those that score words alone.
        language: for Stanza and spaCy.
        options: the method's own, such as `baseline`, `output`, `granularity`, `tolerance` and `n_steps`; and these:

            - threshold: the probability from which a class is predicted; 0.5 by default.
            - positive: the one of two softmax classes that `threshold` is for; by default the second.
            - activation: `softmax`, `sigmoid` or `none`, where the model's config does not say rightly.
            - labels: new names for the model's outputs.
            - prompt, answers, chat: for a language model: a string with `{text}`, or chat messages; each class's
              answer; and whether a string becomes a turn of the chat template.
            - windows: read a long text in overlapping windows, pooled by `max`, by `mean`, or (True) as suits the head.
            - fixed: the `first` or `second` text of each pair, to be held as it is.
            - precision: `auto`, `fp16`, `bf16` or 32. Labels and probabilities are computed in fp32 regardless.
            - device: by default the model's own.
            - max_length: the tokens to read of a text, up to the model's positions.
            - token_budget: the tokens in one batch.
    """

    def __init__(
        self,
        model: Model,
        tokenizer: Tokenizer | None = None,
        method: str | Method = "idg",
        parser: str | Parser | None = None,
        *,
        language: str = "en",
        **options: Any,
    ) -> None:
        model_options, method_options = split_options(options)
        chosen = make_method(method, method_options)
        chosen_parser = make_parser(parser or ("stanza" if chosen.hierarchical else "flat"), language)
        backend = model if isinstance(model, Backend) else backend_of_model(model, tokenizer, model_options)
        self.method = name_of(method)
        self.engine = Engine(backend, chosen_parser, {self.method: chosen})
        self.parser_was_chosen = parser is not None

    @classmethod
    def from_pretrained(
        cls, name: str | Path, method: str | Method = "idg", parser: str | Parser | None = None, **options: Any
    ) -> Explainer:
        """Load a fine-tuned classifier by its Hugging Face name or folder, on a GPU if there is one."""
        if is_pipeline(name):
            return cls(name, None, method, parser, **options)
        make_method(method, split_options(options)[1])  # so that a mistake shows before a download
        return cls(*load(name, options), method, parser, **{"device": "auto", **options})

    @classmethod
    def from_function(
        cls,
        predict: Predict,
        labels: Sequence[str] | None = None,
        method: str | Method = "interaction",
        parser: str | Parser | None = None,
        *,
        batch_size: int = 256,
        mask_token: str | None = None,
        language: str = "en",
        **options: Any,
    ) -> Explainer:
        """Explain any function from a list of texts to their probabilities (texts, labels), without gradients.

        Args:
            batch_size: the most texts in one call. Each distinct text is asked for once.
            mask_token: what can stand for a removed word. Without one, words are deleted.
            parser: by default `right`, which needs neither a download nor the model's hidden states.
        """
        if is_pipeline(predict):
            return cls(predict, None, method, parser or "right", language=language, labels=labels, **options)
        model_options, method_options = split_options({"labels": labels, **options})
        backend = backend_of_function(predict, model_options, batch_size, mask_token)
        return cls(backend, None, method, parser or "right", language=language, **method_options)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.engine.backend.head.labels

    def explain(
        self, text: Input, target: Target = None, tree: str | None = None, *, flip: bool = False
    ) -> Explanation:
        """Explain a text, or a tuple of two, for the predicted class or for `target`.

        `tree` replaces the parser's. With `flip`, the explanation also holds what `Explainer.flip` finds.
        """
        return self._explain(self._requests([text], [target], [tree]), False, flip)[0]

    def explain_many(
        self,
        texts: Iterable[Input],
        target: Target | Iterable[Target] = None,
        trees: Iterable[str | None] | None = None,
        progress: bool | None = None,
        *,
        flip: bool = False,
    ) -> Explanations:
        """In input order, batched across texts. Every text is checked before any is explained.

        `target` is one class for all texts, or one for each. The progress bar shows in terminals and notebooks.
        """
        return self._explain(self._requests(texts, target, trees), progress, flip)

    def flip(self, text: Input, target: Target = None) -> Edit | None:
        """The fewest words whose deletion changes the decision on the predicted class, or on `target`.

        None if no such words were found within 100 passes of the text. The explainer's method plays no part.
        """
        return self._flip(self._requests([text], [target]), progress=False)[0]

    def flip_many(
        self, texts: Iterable[Input], target: Target | Iterable[Target] = None, progress: bool | None = None
    ) -> list[Edit | None]:
        """In input order, batched across texts. `target` is one class for all texts, or one for each."""
        return self._flip(self._requests(texts, target), progress)

    def _flip(self, requests: list[Request], progress: bool | None) -> list[Edit | None]:
        backend = self.engine.backend
        require_decisions(backend.head)
        outcomes = self._predict(requests)
        warn_of(outcomes, backend, stacklevel=4)
        return self._search_flips(outcomes, progress)

    def _search_flips(self, outcomes: list[Outcome], progress: bool | None) -> list[Edit | None]:
        backend = self.engine.backend
        edits = []
        with progress_bar(len(outcomes), "Flipping", progress) as bar:
            for start in range(0, len(outcomes), backend.posts_at_once):
                batch = outcomes[start : start + backend.posts_at_once]
                edits += find_flips(backend, batch)
                bar.update(len(batch))
        return edits

    def _predict(self, requests: list[Request]) -> list[Outcome]:
        outcomes = self.engine.predict(requests)
        for place, outcome in enumerate(outcomes):
            if outcome.probabilities is None:
                message = f"The model cannot read the text: {outcome.why_unread}."
                raise UserError(message_about(place, len(outcomes), message))
        return outcomes

    def _requests(
        self, texts: Iterable[Input], target: Target | Iterable[Target], trees: Iterable[str | None] | None = None
    ) -> list[Request]:
        strings = list_of_texts(texts)
        targets = [target] * len(strings) if is_one_class(target) else one_for_each("targets", target, len(strings))
        own_trees = one_for_each("trees", trees, len(strings))
        requests = []
        for place, (string, own_target, tree) in enumerate(zip(strings, targets, own_trees, strict=True)):
            with about_text(place, len(strings)):
                requests.append(self._request(string, own_target, tree))
        return requests

    def _explain(self, requests: list[Request], progress: bool | None, flip: bool) -> Explanations:
        if flip:
            require_decisions(self.engine.backend.head)
        with progress_bar(len(requests), "Explaining", progress) as bar:
            outcomes = self.engine.explain(requests, bar.update)
        warn_of(outcomes, self.engine.backend, stacklevel=4)
        for place, outcome in enumerate(outcomes):
            for cause in outcome.failures.values():
                done = [outcome.explanations.get(self.method) for outcome in outcomes]
                raise PartlyExplained(message_about(place, len(outcomes), f"Cannot explain the text: {cause}"), done)
        explanations = [outcome.explanations[self.method] for outcome in outcomes]
        if flip:
            edits = self._search_flips(outcomes, progress)
            return Explanations(map(Explanation.with_flip, explanations, edits, strict=True))
        return Explanations(explanations)

    def _request(self, string: Input, target: Any, tree: str | None) -> Request:
        index = None if target is None else self.engine.backend.head.index(target)
        text = to_text(string)
        if tree is None:
            return Request(text, target=index)
        bracketing = Bracketing.read(tree)
        return Request(replace(text, spans=bracketing.locate(text.string).spans), bracketing.tree, index)


def warn_of(outcomes: Sequence[Outcome], backend: Backend, stacklevel: int) -> None:
    cautions = Cautions(backend, "max_length")
    for outcome in outcomes:
        cautions.add(outcome)
    for sentence in cautions.sentences():
        warnings.warn(sentence, stacklevel=stacklevel)
