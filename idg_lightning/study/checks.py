"""What can be known to fail, found before the long work starts."""

from collections import Counter

import torch

from idg_lightning.backends.transformer import PROBE
from idg_lightning.callbacks.explain import Explain
from idg_lightning.classifier import Classifier
from idg_lightning.data.corpus import Corpus
from idg_lightning.data.module import PostDataModule
from idg_lightning.engine import Engine, Request
from idg_lightning.errors import UserError
from idg_lightning.evaluation.protocol import EvaluationProtocol
from idg_lightning.explainers import RationaleHead
from idg_lightning.study.settings import ModelSettings, Settings
from idg_lightning.text.tree import Tree

FEWEST_TRAINING_POSTS = 2
"""Of a class. One with fewer is likelier a typo."""


def check_posts(corpus: Corpus, split: str, parser: str) -> None:
    if not corpus.splits[split]:
        raise UserError(f"The data has no {split} posts to explain. Set explain.split to a split that it has.")
    if parser == "given" and not all(post.tree for post in corpus.splits[split]):
        raise UserError("parser=given needs a tree with every post. Add them, or choose parser=induced.")


def check_training(corpus: Corpus, model: ModelSettings) -> None:
    if model.prompt is not None:
        raise UserError("A prompted model is explained as it is. Set train=false, or leave model.prompt out.")
    if corpus.flags:
        raise UserError(
            f"Training takes one column of labels, and the data has a 0/1 column a class ({', '.join(corpus.flags)}). "
            f"Name one, as in data.columns.label={corpus.flags[0]}, or set train=false."
        )
    if len(corpus.classes) < 2:
        raise UserError("Training needs two classes or more. Check data.columns.label, or set train=false.")
    for name in ("train", "val"):
        if not corpus.splits[name] or any(post.label is None for post in corpus.splits[name]):
            raise UserError(f"Training needs {name} posts, each with a label. Add labels, or set train=false.")
    counts = Counter(post.label for post in corpus.splits["train"])
    for label, name in enumerate(corpus.classes):
        if counts[label] < FEWEST_TRAINING_POSTS:
            raise UserError(f"The class {name!r} has under two training posts. Mend it if it is a typo, or add posts.")
    if model.rationale_weight and not any(post.rationale for post in corpus.splits["train"]):
        raise UserError("No training post has a rationale. Add them, or set model.rationale_weight=0.")
    if model.activation not in (None, "softmax") or model.positive is not None:
        raise UserError(
            "Training fits a softmax, and model.positive and model.activation speak of a head as it is. "
            "Set train=false, or leave them out; data.positive names the positive class."
        )


def dry_run(
    explain: Explain, classifier: Classifier, data: PostDataModule, settings: Settings, device: torch.device
) -> None:
    """Explain one short text with the model that is about to be trained."""
    evaluate = settings.evaluate
    backend = explain.make_backend(classifier, data.test_dataloader().dataset, device)  # type: ignore[arg-type]
    protocol = EvaluationProtocol(evaluate.protocol, evaluate.removal, evaluate.high_order)
    protocol.for_backend(backend).check_methods(explain.methods)
    methods = dict(explain.methods)
    if classifier.rationale_head is not None:  # its weights come with the training
        methods = {name: method for name, method in methods.items() if not isinstance(method, RationaleHead)}
    tree = Tree.over(len(PROBE)) if explain.parser.name == "given" else None
    (outcome,) = Engine(backend, explain.parser, methods).explain([Request(PROBE, tree)])
    for name, cause in outcome.failures.items():
        raise UserError(f"{name} fails on a plain sentence ({cause}). Choose another parser or explainer.")
