"""Captum, interpreto, shap and the Hugging Face Trainer, as their users call them."""

import tempfile
from functools import cache

import numpy as np
import torch
from captum.attr import LayerIntegratedGradients

from benchmarks.measure import DTYPES, Result, Scores, Work, clock, errors
from benchmarks.ours import PATH_METHODS
from idg_lightning.backends import loading
from idg_lightning.backends.encoding import Encoded
from idg_lightning.backends.options import ModelOptions
from idg_lightning.backends.tokenizing import encode
from idg_lightning.classes import DataClasses
from idg_lightning.data.corpus import Corpus
from idg_lightning.scoring.integral import Integral, TokenSums
from idg_lightning.text.parsers import RightBranching

CAPTUM_TOKENS = 12_000
"""Captum runs all nodes in one batch. Past this many tokens that takes over 12 GB, so it is told to split."""
NODE_LADDER = (8, 16, 32, 48, 64, 96, 128, 192)
FIRST_RUNG = 4
"""Where the search starts, near where it ends for BERT-base."""


def captum(work: Work, n_steps: int, precision: str = "32") -> Result:
    """One text a call, on our path: the pad token's embedding is zeroed to serve as the zero baseline.

    Only Captum's calls are inside the clock. Each method's scores are read from its mean gradient afterwards.
    """
    model, tokenizer = loading.load_trained(work.model)
    head = ModelOptions().make_head(model.config, DataClasses())
    table = model.to(work.device).get_input_embeddings()
    table.weight.data[tokenizer.pad_token_id] = 0
    model.requires_grad_(False)
    autocast = torch.autocast(torch.device(work.device).type, DTYPES[precision], enabled=precision != "32")

    def log_odds(ids: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        with autocast:
            return head.output(model(ids).logits.float(), target[0], "log_odds")

    algorithm = LayerIntegratedGradients(log_odds, table, multiply_by_inputs=False)
    result = Result(0, precision, {method: [] for method in PATH_METHODS}, calls=n_steps)
    for index, text in enumerate(encode(tokenizer, [work.texts[0].part(0, 2), *work.texts], 512)):
        start = clock(work.device)
        ids = torch.as_tensor(text.ids, device=work.device)[None]
        baseline = ids.masked_fill(torch.as_tensor(text.in_word, device=work.device), tokenizer.pad_token_id)
        target = model(ids).logits.argmax(1)
        split = CAPTUM_TOKENS // ids.numel() if n_steps * ids.numel() > CAPTUM_TOKENS else None
        mean = algorithm.attribute(ids, baseline, None, target, n_steps, internal_batch_size=split)
        if index:  # the first warms up
            result.seconds += clock(work.device) - start
            for method, scores in _word_scores(text, mean[0], (table(ids) - table(baseline))[0]).items():
                result.scores[method].append(scores)
    return result


def _word_scores(text: Encoded, mean_gradient: torch.Tensor, step: torch.Tensor) -> dict[str, list[float]]:
    sums = (mean_gradient * step).sum(1), step.square().sum(1), (mean_gradient.abs() * (step != 0)).sum(1)
    tokens = TokenSums(*(one.detach().cpu().double().numpy() for one in sums))
    by_word = text.sum_by_word(tokens.products), text.sum_by_word(tokens.squared_lengths)
    (tree,) = RightBranching().parse([text.text], None)
    scores = {}
    for name, method in PATH_METHODS.items():
        integral = Integral(*by_word, error=np.nan, nodes=0, tokens=tokens if method.keeps_more else None)
        scores[name] = method.read(text, tree, integral).word_scores(tree).tolist()
    return scores


def captum_at_error(work: Work, precision: str, reference: Scores, error: float) -> Result:
    """IG on the most nodes of the ladder that leave its mean error above `error`, so that no ratio flatters us."""
    on_rung = cache(lambda rung: captum(work, NODE_LADDER[rung], precision))

    def is_less_exact(rung: int) -> bool:
        return errors(on_rung(rung).scores["ig"], reference).mean() >= error

    rung = FIRST_RUNG
    while rung > 0 and not is_less_exact(rung):
        rung -= 1
    while rung + 1 < len(NODE_LADDER) and is_less_exact(rung + 1):
        rung += 1
    return on_rung(rung)


def interpreto(work: Work, n_steps: int, precision: str) -> Result:
    """Its path moves the special tokens too, so only its time is compared."""
    from interpreto import IntegratedGradients

    model, tokenizer = loading.load_trained(work.model)
    device = torch.device(work.device)
    explainer = IntegratedGradients(model, tokenizer, batch_size=n_steps, device=device, n_perturbations=n_steps)
    with torch.autocast(device.type, DTYPES[precision], enabled=precision != "32"):
        explainer.explain(["warm up"])
        start = clock(work.device)
        explainer.explain([text.string for text in work.texts])
    return Result(clock(work.device) - start, precision, calls=n_steps)


def shap_pipeline(work: Work) -> Result:
    import shap
    from transformers import pipeline

    model, tokenizer = loading.load_trained(work.model)
    classify = pipeline("text-classification", model=model, tokenizer=tokenizer, top_k=None, device=work.device)
    explainer = shap.Explainer(classify)
    explainer(["warm up"], silent=True)
    start = clock(work.device)
    explainer([text.string for text in work.texts], silent=True)
    return Result(clock(work.device) - start)


def train(work: Work, corpus: Corpus) -> Result:
    """One epoch's steps, after a first that is outside the clock."""
    from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

    ends = []

    class Clock(TrainerCallback):
        def on_step_end(self, *arguments: object, **named: object) -> None:
            ends.append(clock(work.device))

    model, tokenizer = loading.load_for_training(work.model, corpus.classes)
    rows = [
        {**tokenizer(post.text.string, truncation=True, max_length=128), "label": post.label}
        for post in corpus.splits["train"]
    ]
    with tempfile.TemporaryDirectory() as folder:
        recipe = {"learning_rate": 2e-5, "weight_decay": 0.1, "warmup_steps": 100, "max_grad_norm": 2.0}
        quiet = {"save_strategy": "no", "report_to": "none", "disable_tqdm": True, "use_cpu": work.device == "cpu"}
        steps = 1 + -(-len(rows) // 32)
        arguments = TrainingArguments(folder, per_device_train_batch_size=32, max_steps=steps, **recipe, **quiet)
        trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer, callbacks=[Clock()])
        trainer.remove_callback(PrinterCallback)
        trainer.train()
        return Result(ends[-1] - ends[0])
