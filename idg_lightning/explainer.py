"""The Python API."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from idg_lightning import models
from idg_lightning.engine import Engine, Request
from idg_lightning.errors import UserError, require_choice
from idg_lightning.explainers import IDG, IG, Interaction, Method, Random, Shap
from idg_lightning.explanation import Explanation
from idg_lightning.models import Model, Tokenizer
from idg_lightning.scoring.scorer import Scorer
from idg_lightning.text.brackets import Bracketing
from idg_lightning.text.parsers import Flat, Given, Induced, Parser, RightBranching, Spacy, Stanza
from idg_lightning.text.words import Text

METHODS: dict[str, type[Method]] = {"idg": IDG, "ig": IG, "shap": Shap, "interaction": Interaction, "random": Random}


class Explainer:
    """Explains a Hugging Face sequence classifier. It copies the weights, and leaves `model` as it is.

    Args:
        method: `idg`, `ig`, `shap`, `interaction`, `random`, or a `Method` object.
        parser: `stanza`, `spacy`, `induced`, `right`, `given`, `flat`, or a `Parser` object. By default
            `stanza` for the methods that score phrases, and `flat` for those that score words alone.
        language: for Stanza and spaCy.
        precision: `auto`, `bf16` or 32. Labels and probabilities are computed in fp32 regardless.
        device: by default the model's own.
        max_length: the tokens to read of a text, if fewer than the model takes.
        token_budget: the tokens in one batch.
        options: the method's own, such as `baseline`, `output`, `granularity`, `tolerance` and `n_steps`.
    """

    def __init__(
        self,
        model: Model,
        tokenizer: Tokenizer,
        method: str | Method = "idg",
        parser: str | Parser | None = None,
        *,
        language: str = "en",
        precision: str | int = "auto",
        device: Any = None,
        max_length: int | None = None,
        token_budget: int | None = None,
        **options: Any,
    ) -> None:
        chosen = _method(method, options)
        parser = _parser(parser or ("stanza" if chosen.hierarchical else "flat"), language)
        models.require_trained_head(model)
        scorer = Scorer(model, tokenizer, precision, device or model.device, max_length, token_budget)
        self.method = method if isinstance(method, str) else type(method).__name__.lower()
        self.engine = Engine(scorer, parser, {self.method: chosen})

    @classmethod
    def from_pretrained(
        cls, name: str | Path, method: str | Method = "idg", parser: str | Parser | None = None, **options: Any
    ) -> "Explainer":
        """Load a fine-tuned classifier by its Hugging Face name or folder, on a GPU if there is one."""
        return cls(*models.load_trained(str(name)), method, parser, **{"device": "auto", **options})

    @property
    def labels(self) -> tuple[str, ...]:
        return self.engine.scorer.head.labels

    def explain(self, text: str, target: str | int | None = None, tree: str | None = None) -> Explanation:
        """Explain the predicted class, or `target` by name or index. A bracketed `tree` replaces the parser's."""
        return self.explain_many([text], target, [tree])[0]

    def explain_many(
        self, texts: Iterable[str], target: str | int | None = None, trees: Sequence[str | None] | None = None
    ) -> list[Explanation]:
        """In input order, batched across texts. Every text is checked before any is explained."""
        if isinstance(texts, str):
            raise UserError("explain_many takes a list of texts. For one text, call explain.")
        texts = list(texts)
        if trees is not None and len(trees) != len(texts):
            raise UserError(f"There are {len(trees)} trees for {len(texts)} texts. Give each a tree, or None.")
        index = None if target is None else self.engine.scorer.head.index(target)
        name = partial(_about, len(texts))
        requests = []
        for place, text in enumerate(texts):
            try:
                requests.append(_request(text, None if trees is None else trees[place], index))
            except UserError as error:
                raise UserError(name(place, str(error))) from None
        outcomes = self.engine.explain(requests)
        for place, outcome in enumerate(outcomes):
            for cause in outcome.failures.values():
                done = [outcome.explanations.get(self.method) for outcome in outcomes]
                raise PartlyExplained(name(place, f"Cannot explain the text: {cause}"), done)
        return [outcome.explanations[self.method] for outcome in outcomes]


class PartlyExplained(UserError):
    """Some text failed. `explanations` holds the work done on the others, with None for those that failed."""

    def __init__(self, message: str, explanations: Sequence[Explanation | None] = ()) -> None:
        super().__init__(message)
        self.explanations = explanations


def _about(n_texts: int, place: int, message: str) -> str:
    return f"texts[{place}]: {message}" if n_texts > 1 else message


def _request(text: str, tree: str | None, target: int | None) -> Request:
    if not isinstance(text, str):
        raise UserError(f"A text must be a string, not {type(text).__name__}.")
    if tree is None:
        return Request(Text.split(text), target=target)
    bracketing = Bracketing.read(tree)
    return Request(bracketing.locate(text), bracketing.tree, target)


def _method(method: str | Method, options: dict[str, Any]) -> Method:
    if isinstance(method, Method):
        if options:
            raise UserError(f"Give {', '.join(options)} to the Method object itself.")
        return method
    require_choice("method", method, METHODS)
    known = [field.name for field in fields(METHODS[method])]
    if unknown := [name for name in options if name not in known]:
        raise UserError(f"{method} has no option {unknown[0]}. Its options are: {', '.join(known)}.")
    return METHODS[method](**options)


def _parser(parser: str | Parser, language: str) -> Parser:
    if isinstance(parser, Parser):
        return parser
    parsers = [Stanza(language), Spacy(language), Induced(), RightBranching(), Given(), Flat()]
    by_name = {one.name: one for one in parsers}
    require_choice("parser", parser, by_name)
    return by_name[parser]
