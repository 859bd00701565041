"""`make bench MODEL=DIR`: each contender in turn, on the same model and texts, as a Markdown table."""

import argparse
import json
import os
import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
import xxhash

from benchmarks import ours, peers
from benchmarks.measure import Result, errors, isolated, matrix_rate
from idg_lightning.backends import loading
from idg_lightning.data import hatexplain, sst
from idg_lightning.data.corpus import Post, stratified_subset
from idg_lightning.formats import cache_folder, write_atomically
from idg_lightning.process import exit_cleanly, prepare_process
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Text

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SUITES = ("gradients", "shap", "bf16", "faithfulness", "training", "sst", "long", "profile")
COLUMNS = (
    "work",
    "contender",
    "texts",
    "s a text",
    "ratio",
    "calls",
    "error: median, 95th",
    "wrongly converged",
    "GB",
    "rate",
)


class Bench:
    def __init__(self) -> None:
        self.rates = {dtype: matrix_rate(dtype) for dtype in (torch.bfloat16, torch.float32)}
        print(f"{torch.get_num_threads()} threads, torch {torch.__version__}. Matrix products:", end=" ")
        print(", ".join(f"{rate / 1e9:.0f} GFLOPS in {dtype}" for dtype, rate in self.rates.items()), end="\n\n")
        print(f"| {' | '.join(COLUMNS)} |\n|{' --- |' * len(COLUMNS)}", flush=True)

    def row(self, work: str, who: str, n: int, result: Result, peer: Result | None = None, exact: Any = None) -> Result:
        error = wrong = ""
        if exact:
            own = errors(result, exact)
            error = f"{np.median(own):.2%}, {np.percentile(own, 95):.2%}"
            if work.startswith("IDG"):
                sizes = errors(replace(result, scores=list(map(np.abs, result.scores))), list(map(np.abs, exact)))
                error += f" (unsigned {np.median(sizes):.2%}, {np.percentile(sizes, 95):.2%})"
            if result.converged:
                wrong = (
                    f"{(np.array(result.converged) & (own > 2 * result.tolerance)).sum()} of {sum(result.converged)}"
                )
        rate = self.rates[torch.float32 if "fp32" in who else torch.bfloat16]
        cells = [
            *(work, who, n, f"{result.seconds / n:.3g}"),
            f"{peer.seconds / result.seconds:.1f}×" if peer else "",
            f"{result.calls:.0f}" if result.calls else "",
            *(error, wrong, f"{result.gigabytes:.1f}"),
            f"{result.operations / result.seconds / rate:.0%}" if result.operations else "",
        ]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
        return result

    def gradients(
        self, model: str, posts: list[Post], title: str = "", count: int | None = None, bf16: bool = False
    ) -> None:
        """With `bf16`, the peer runs in bf16, which shows what comes from precision alone."""
        exact, posts = references(model, posts), posts[:count]
        for method, nodes in (("idg", 150), ("ig", 50)):
            row = partial(self.row, f"{method.upper()}{title}", n=len(posts), exact=exact[method])
            theirs = isolated(peers.captum, model, posts, method, nodes, torch.bfloat16 if bf16 else torch.float32)
            peer = row(f"Captum, {'bf16' if bf16 else 'fp32'}", result=theirs)
            row("ours", result=isolated(ours.explain, model, posts, method), peer=peer)
            if method == "idg" and not title and not bf16:
                loose = isolated(ours.explain, model, posts, method, tolerance=0.06)
                row("ours, tolerance 0.06", result=loose, peer=peer)
                row("ours, fp32", result=isolated(ours.explain, model, posts, method, precision=32), peer=peer)

    def shap(self, model: str, posts: list[Post], dtype: torch.dtype = torch.float32) -> None:
        who = f"shap, {'fp32' if dtype == torch.float32 else 'bf16'}"
        peer = self.row("SHAP", who, len(posts), isolated(peers.shap_pipeline, model, posts, dtype))
        self.row("SHAP", "ours", len(posts), isolated(ours.explain, model, posts, "shap"), peer)


def references(model: str, posts: list[Post]) -> dict[str, list[list[float]]]:
    """Kept between runs, for they take longer than all the contenders."""
    key = xxhash.xxh3_64_hexdigest(repr((loading.fingerprint(*loading.load_trained(model)), posts)).encode())
    path = cache_folder() / "benchmarks" / f"{key}.json"
    if not path.exists():
        write_atomically(path, json.dumps(isolated(ours.reference, model, posts).scores).encode())
    return dict(zip(("idg", "ig"), json.loads(path.read_text()), strict=True))


def parsed(model: str, posts: list[Post]) -> tuple[list[Post], Result]:
    result = isolated(ours.parse, model, posts)
    return [
        replace(post, tree=Tree.over(len(post.text), spans)) for post, spans in zip(posts, result.scores, strict=True)
    ], result


def long_posts(sentences: list[Post], count: int) -> list[Post]:
    """Sentences of one class, joined to between 270 and 400 words: 300 to 500 tokens."""
    posts = []
    for index, size in enumerate(np.linspace(270, 400, count)):
        words = [word for post in sentences[index::count] if post.label == index % 2 for word in post.text.words]
        text = Text.join(words[: int(size)])
        posts.append(Post(str(index), text, tree=Tree.over(len(text), text.sentences())))
    return posts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="BERT-base fine-tuned on HateXplain: the model/ of +experiment=bert")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--posts", type=int, default=50, help="validation posts for IDG and IG")
    parser.add_argument(
        "--few", type=int, default=6, help="posts for SHAP, faithfulness and SST; half as many for bf16"
    )
    parser.add_argument("--long", type=int, default=1, help="texts of 300 to 500 tokens")
    parser.add_argument("--train", type=int, default=256, help="posts in the training epoch")
    options = parser.parse_args()
    model, few = options.model, options.few
    corpus = hatexplain.load(os.environ.get("HATEXPLAIN_DIR"))
    sentences = sst.load(os.environ.get("SST_DIR")).splits["val"] if {"sst", "long"} & set(options.suites) else []
    posts, parsing = parsed(model, random.Random(0).sample(corpus.splits["val"], options.posts))
    bench = Bench()
    bench.row("parsing", "ours, induced", len(posts), parsing)

    def bf16() -> None:
        bench.gradients(model, posts, count=few // 2, bf16=True)
        bench.shap(model, posts[: few // 2], torch.bfloat16)

    def faithfulness() -> None:
        bench.row("interaction", "ours", len(posts), isolated(ours.explain, model, posts, "interaction"))
        bench.row("faithfulness", "ours", few, isolated(ours.faithfulness, model, posts[:few], corpus.data_classes()))

    def training() -> None:
        subset = replace(corpus, splits={"train": stratified_subset(corpus.splits["train"], options.train, 0)})
        peer = bench.row("training", "Trainer, fp32", options.train, isolated(peers.train, model, subset))
        prepare_process()  # as the study's command does
        bench.row("training", "ours", options.train, isolated(ours.train, model, subset, fresh=True), peer)

    def profile() -> None:
        shares = isolated(ours.profile, model, posts[: 2 * few]).shares
        print("\nIDG's time:", ", ".join(f"{share:.0%} {kind}" for kind, share in shares.items()), flush=True)

    suites: dict[str, Callable[[], None]] = {
        "gradients": lambda: bench.gradients(model, posts),
        "shap": lambda: bench.shap(model, posts[:few]),
        "bf16": bf16,
        "faithfulness": faithfulness,
        "training": training,
        "sst": lambda: bench.gradients(DISTILBERT, stratified_subset(sentences, few, 0), ", SST"),
        "long": lambda: bench.gradients(DISTILBERT, long_posts(sentences, options.long), ", long"),
        "profile": profile,
    }
    for name in options.suites:
        suites[name]()


if __name__ == "__main__":
    with exit_cleanly():
        main()
