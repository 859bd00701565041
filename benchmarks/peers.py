"""Captum, shap and the Hugging Face Trainer, as their users call them."""

import tempfile
from time import perf_counter

import numpy as np
import torch
from captum.attr import LayerIntegratedGradients

from benchmarks.measure import Result
from idg_lightning.backends import loading
from idg_lightning.backends.tokenizing import encode
from idg_lightning.data.corpus import Corpus, Post
from idg_lightning.explainers import IDG, IG
from idg_lightning.scoring.path import Integral

CAPTUM_TOKENS = 12_000
"""Captum runs all nodes in one batch. Past this many tokens that takes over 12 GB, so it is told to split."""


def captum(name: str, posts: list[Post], method: str, n_steps: int, dtype: torch.dtype = torch.float32) -> Result:
    """One text a call, on our path: the pad token's embedding is zeroed to serve as the zero baseline."""
    model, tokenizer = loading.load_trained(name)
    table = model.to(dtype).get_input_embeddings()
    table.weight.data[tokenizer.pad_token_id] = 0

    def log_odds(ids: torch.Tensor) -> torch.Tensor:
        difference = model(ids).logits.diff()
        return torch.cat([-difference, difference], 1)

    algorithm = LayerIntegratedGradients(log_odds, table, multiply_by_inputs=False)
    weights = sum(layer.weight.numel() for layer in model.modules() if isinstance(layer, torch.nn.Linear))
    result, start = Result(0, calls=n_steps), perf_counter()
    for post, text in zip(posts, encode(tokenizer, [post.text for post in posts], 512), strict=True):
        ids = torch.from_numpy(text.ids)[None]
        baseline = ids.masked_fill(torch.from_numpy(text.in_word), tokenizer.pad_token_id)
        split = CAPTUM_TOKENS // ids.numel() if n_steps * ids.numel() > CAPTUM_TOKENS else None
        with torch.no_grad():
            target, step = int(log_odds(ids).argmax()), (table(ids) - table(baseline))[0].double()
        mean = algorithm.attribute(ids, baseline, target, n_steps=n_steps, internal_batch_size=split)[0].double()
        sums = [(mean * step).sum(1), step.square().sum(1), (mean.abs() * (step != 0)).sum(1)]
        integral = Integral(*(one.numpy() for one in sums), error=np.nan, nodes=n_steps)
        scores = (IDG(granularity="dimension") if method == "idg" else IG()).read(text, post.tree, integral).scores
        result.scores.append(scores[post.tree.leaves].tolist())
        result.operations += 4 * weights * ids.numel() * n_steps
    result.seconds = perf_counter() - start
    return result


def shap_pipeline(name: str, posts: list[Post], dtype: torch.dtype = torch.float32) -> Result:
    import shap
    from transformers import pipeline

    model, tokenizer = loading.load_trained(name)
    classify = pipeline("text-classification", model=model.to(dtype), tokenizer=tokenizer, top_k=None, device="cpu")
    explainer = shap.Explainer(classify)
    explainer(["warm up"], silent=True)
    start = perf_counter()
    explainer([post.text.string for post in posts], silent=True)
    return Result(perf_counter() - start)


def train(name: str, corpus: Corpus) -> Result:
    """One epoch's steps, after a first that is outside the clock."""
    from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

    ends = []

    class Clock(TrainerCallback):
        def on_step_end(self, *arguments: object, **named: object) -> None:
            ends.append(perf_counter())

    model, tokenizer = loading.load_for_training(name, corpus.classes)
    rows = [
        {**tokenizer(post.text.string, truncation=True, max_length=128), "label": post.label}
        for post in corpus.splits["train"]
    ]
    with tempfile.TemporaryDirectory() as folder:
        recipe = {"learning_rate": 2e-5, "weight_decay": 0.1, "warmup_steps": 100, "max_grad_norm": 2.0}
        quiet = {"save_strategy": "no", "report_to": "none", "disable_tqdm": True, "use_cpu": True}
        steps = 1 + -(-len(rows) // 32)
        arguments = TrainingArguments(folder, per_device_train_batch_size=32, max_steps=steps, **recipe, **quiet)
        trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer, callbacks=[Clock()])
        trainer.remove_callback(PrinterCallback)
        trainer.train()
        return Result(ends[-1] - ends[0])
