"""idg_lightning with its defaults. Loading and parsing are outside the clock; tuning is inside it."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from time import perf_counter
from typing import Any

import numpy as np
import torch
from lightning.pytorch.callbacks import LambdaCallback

from benchmarks.measure import Result
from idg_lightning import Explainer
from idg_lightning.backends import loading
from idg_lightning.backends.choosing import make_backend
from idg_lightning.backends.options import ModelOptions
from idg_lightning.backends.shortcuts import Shortcuts
from idg_lightning.classes import DataClasses
from idg_lightning.classifier import Classifier
from idg_lightning.data.corpus import Corpus, Post
from idg_lightning.data.module import PostDataModule
from idg_lightning.engine import Engine, Request
from idg_lightning.evaluation.evaluation import Evaluation
from idg_lightning.evaluation.posts import Cache, MaskedProbabilities, explain_posts
from idg_lightning.evaluation.protocol import EvaluationProtocol
from idg_lightning.explainers import IDG, IG, Interaction, Random, Shap
from idg_lightning.study.trainers import Placement, make_trainer, quieten_lightning
from idg_lightning.text.parsers import Given, Induced, RightBranching

OPERATIONS = {
    "_linear_pointwise": "linear layers",
    **dict.fromkeys(("aten::bmm", "softmax"), "attention"),
    **dict.fromkeys(("aten::gelu", "layer_norm", "aten::add", "aten::mul"), "activations, norms and sums"),
    "aten::copy_": "casts and copies",
}


def _engine(model: str, method: str, **options: Any) -> Engine:
    """IDG is the published one, with a dividend for each dimension."""
    published = {"granularity": "dimension"} if method == "idg" else {}
    return Explainer.from_pretrained(model, method, "right", device="cpu", **published, **options).engine


def _operations(route: Shortcuts) -> float:
    network = route.network
    weights = [layer.weight for layer in network.layers.values() if not layer.first_token_only]
    return 2 * route.tokens_run * sum(weight.numel() for weight in weights if weight.dtype == network.dtype)


def explain(model: str, posts: list[Post], method: str, **options: Any) -> Result:
    engine = _engine(model, method, **options)
    if method == "shap":  # as for the peer, numba compiles outside the clock
        engine.explain([Request(posts[0].text.part(0, 2))])
    start = perf_counter()
    outcomes = engine.explain([Request(post.text, post.tree) for post in posts])
    seconds, explanations = perf_counter() - start, [outcome.explanations[method] for outcome in outcomes]
    return Result(
        seconds,
        _operations(engine.backend.fast) * (2 if method in ("idg", "ig") else 1),
        [one.word_scores for one in explanations],
        [one.converged for one in explanations],
        engine.settings[method].get("tolerance", 0),
        float(np.mean([one.model_calls for one in explanations])),
    )


def profile(model: str, posts: list[Post]) -> Result:
    """Where the time goes once the one-time costs are paid, as shares of the whole."""
    engine = _engine(model, "idg")
    engine.backend.tune()
    engine.explain([Request(posts[0].text.part(0, 4))])
    with torch.profiler.profile(record_shapes=True) as profiler:
        start = perf_counter()
        engine.explain([Request(post.text, post.tree) for post in posts])
        seconds = perf_counter() - start
    shares: dict[str, float] = defaultdict(float)
    for event in profiler.events():
        kind = next((kind for part, kind in OPERATIONS.items() if part in event.name), None)
        if kind == "linear layers":
            kind += " in fp32" if event.input_dtypes[0] == "float" else " in bf16"
        if kind:
            shares[kind] += event.self_cpu_time_total / 1e6 / seconds
    return Result(seconds, shares={**shares, "Python and the rest": 1 - sum(shares.values())})


def parse(model: str, posts: list[Post]) -> Result:
    backend = make_backend(*loading.load_trained(model), ModelOptions(device="cpu"))
    start = perf_counter()
    trees = Induced().parse([post.text for post in posts], backend.word_vectors)
    return Result(perf_counter() - start, scores=[tree.spans for tree in trees])


def reference(model: str, posts: list[Post]) -> Result:
    """512 Gauss-Legendre nodes in fp32: IDG's word scores, then IG's."""
    methods = {"idg": IDG(granularity="dimension", n_steps=512), "ig": IG(n_steps=512)}
    engine = Engine(
        make_backend(*loading.load_trained(model), ModelOptions(precision=32, device="cpu")), RightBranching(), methods
    )
    outcomes = engine.explain([Request(post.text, post.tree) for post in posts])
    return Result(0, scores=[[one.explanations[name].word_scores for one in outcomes] for name in methods])


def faithfulness(model: str, posts: list[Post], classes: DataClasses) -> Result:
    methods = {"idg": IDG(granularity="dimension"), "idg_word": IDG(granularity="word"), "ig": IG(), "shap": Shap()}
    methods |= {"interaction": Interaction(), "random": Random()}
    backend = make_backend(*loading.load_trained(model), ModelOptions(device="cpu")).for_data(classes)
    explained = explain_posts(Engine(backend, Given(), methods), posts)
    evaluation = Evaluation(backend, list(methods), EvaluationProtocol())
    counter = MaskCounter()
    backend.fast.tokens_run = 0
    start = perf_counter()
    evaluation.add_explanations(backend, explained, range(len(posts)), counter)
    return Result(perf_counter() - start, _operations(backend.fast), calls=float(np.mean(counter.masks)))


class MaskCounter(Cache):
    def __init__(self) -> None:
        self.masks: list[int] = []

    def keep_masks(self, by_post: Mapping[str, MaskedProbabilities]) -> None:
        self.masks += map(len, by_post.values())


def train(model: str, corpus: Corpus) -> Result:
    """The second epoch: the first step's one-time costs vanish in a real epoch, and would rule a short one."""
    quieten_lightning()
    warnings.filterwarnings("ignore", ".*no `val_dataloader`")
    network, tokenizer = loading.load_for_training(model, corpus.classes)
    data = PostDataModule(corpus, tokenizer)
    settings = {"accelerator": "cpu", "precision": "auto", "max_epochs": 2, "gradient_clip_val": 2.0}
    starts: list[float] = []
    clock = LambdaCallback(on_train_epoch_start=lambda *_: starts.append(perf_counter()))
    quiet = {"enable_progress_bar": False, "enable_checkpointing": False}
    trainer = make_trainer(settings, Placement.of(settings), [clock], **quiet)
    trainer.fit(Classifier(network, tokenizer), data.train_dataloader())
    return Result(perf_counter() - starts[-1])
