"""idg_lightning with its defaults. Loading is outside the clock; tokenizing, the prediction and tuning are inside."""

import gc
import warnings
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from lightning.pytorch.callbacks import LambdaCallback

from benchmarks.measure import Result, Work, clock
from idg_lightning import Explainer
from idg_lightning.backends import loading
from idg_lightning.backends.batching import Batcher
from idg_lightning.classifier import Classifier
from idg_lightning.data.corpus import Corpus
from idg_lightning.data.module import PostDataModule
from idg_lightning.engine import Engine, Request
from idg_lightning.explainers import IDG, IG, LRP, Interaction, Shap
from idg_lightning.study.trainers import Placement, make_trainer, quieten_lightning
from idg_lightning.text.parsers import RightBranching

PATH_METHODS = {"idg": IDG(), "dimension": IDG(granularity="dimension"), "ig": IG()}
METHODS = {**PATH_METHODS, "lrp": LRP(), "interaction": Interaction(), "shap": Shap()}
REFERENCE = {"tolerance": 0.001, "max_steps": 100}


def explain(work: Work, method: str) -> Result:
    engine = Explainer.from_pretrained(work.model, METHODS[method], "right", device=work.device).engine
    engine.explain([Request(work.texts[0].part(0, 2))])  # libraries load their kernels outside the clock
    gc.collect()  # or the objects of loading would be visited at some moment inside the clock
    inside = 0.0
    tokens = 0
    run = Batcher.run

    def timed(batcher: Batcher, lengths: np.ndarray, *others: Any) -> None:
        nonlocal inside, tokens
        start = clock(work.device)
        run(batcher, lengths, *others)
        inside += clock(work.device) - start
        tokens += int(lengths.sum()) * (2 if torch.is_grad_enabled() else 1)

    with patch.object(Batcher, "run", timed):
        start = clock(work.device)
        engine.backend.tune()
        inside += clock(work.device) - start  # its probes are passes of the model
        outcomes = engine.explain([Request(text) for text in work.texts])
        seconds = clock(work.device) - start
    explanations = [explanation for outcome in outcomes for explanation in outcome.explanations.values()]
    layers = engine.backend.fast.network.layers.values()
    return Result(
        seconds,
        engine.backend.precision,
        {method: [one.word_scores for one in explanations]},
        calls=float(np.mean([one.model_calls for one in explanations])),
        operations=2 * tokens * sum(layer.weight.numel() for layer in layers if not layer.first_token_only),
        outside=seconds - inside,
    )


def reference(work: Work) -> Result:
    """In fp32, at a twentieth of the default tolerance."""
    backend = Explainer.from_pretrained(work.model, "ig", device=work.device, precision=32).engine.backend
    methods = {"idg": IDG(**REFERENCE), "dimension": IDG(granularity="dimension", **REFERENCE), "ig": IG(**REFERENCE)}
    outcomes = Engine(backend, RightBranching(), methods).explain([Request(text) for text in work.texts])
    return Result(0, scores={name: [one.explanations[name].word_scores for one in outcomes] for name in methods})


def train(work: Work, corpus: Corpus) -> Result:
    """The second epoch: the first step's one-time costs vanish in a real epoch, and would rule a short one."""
    quieten_lightning()
    warnings.filterwarnings("ignore", ".*no `val_dataloader`")
    network, tokenizer = loading.load_for_training(work.model, corpus.classes)
    data = PostDataModule(corpus, tokenizer)
    accelerator = torch.device(work.device).type
    settings = {
        "accelerator": accelerator,
        "devices": 1,
        "precision": "auto",
        "max_epochs": 2,
        "gradient_clip_val": 2.0,
    }
    starts: list[float] = []
    at_each_epoch = LambdaCallback(on_train_epoch_start=lambda *_: starts.append(perf_counter()))
    quiet = {"enable_progress_bar": False, "enable_checkpointing": False}
    trainer = make_trainer(settings, Placement.of(settings), Path.cwd(), [at_each_epoch], **quiet)
    trainer.fit(Classifier(network, tokenizer), data.train_dataloader())
    return Result(clock(work.device) - starts[-1])
