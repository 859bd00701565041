"""`make bench`: each contender in turn, on the same model and texts, as the tables of docs/performance.md."""

import argparse
import os
import random
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import numpy as np
import torch

from benchmarks import ours, peers, scaling
from benchmarks.measure import Result, Scores, Work, errors, isolated, matrix_rate
from benchmarks.printing import print_header, print_row
from idg_lightning.data import hatexplain
from idg_lightning.data.corpus import Corpus, stratified_subset
from idg_lightning.process import exit_cleanly, prepare_process

DEFAULT_MODEL = "unitary/toxic-bert"
PUBLISHED_NODES = 150
TRAINING_MODEL = "google-bert/bert-base-uncased"
TRAINING_POSTS = 256
SUITES = ("peers", "time", "start", "training")
POSTS = {"cpu": (6, 2), "cuda": (500, 10)}
"""For about five minutes: the posts of most rows, and those of SHAP beside its library."""
LRP_TIMES_POSTS = 20
"""lrp is so quick that it needs this many times the posts to fill its batches."""
PEER_COLUMNS = "Work", "Contender", "Posts", "Seconds a post", "Ratio", "Nodes or masks", "Error: median, 95th", "GB"


@cache
def explained(work: Work, method: str) -> Result:
    """Run once, however many tables show it."""
    return isolated(ours.explain, work, method)


def print_contender(
    task: str, who: str, n_posts: int, result: Result, error: str = "", beside: Result | None = None
) -> None:
    """The ratio is always the peer's seconds over ours."""
    ratio = ""
    if beside:
        peer, own = (beside, result) if who.startswith("ours") else (result, beside)
        ratio = f"{peer.seconds / own.seconds:.1f}×"
    name = f"{who}, {'fp32' if result.precision == '32' else result.precision}"
    calls = f"{result.calls:.0f}" if result.calls else ""
    print_row(task, name, n_posts, f"{result.seconds / n_posts:.3g}", ratio, calls, error, f"{result.gigabytes:.1f}")


def beside_peers(work: Work, few: Work) -> None:
    reference: dict[str, Scores] = isolated(ours.reference, work).scores

    def row(task: str, who: str, result: Result, method: str, beside: Result | None = None) -> None:
        own = errors(result.scores[method], reference[method])
        print_contender(
            task, who, len(work.texts), result, f"{np.median(own):.1%}, {np.percentile(own, 95):.1%}", beside
        )

    print_header(PEER_COLUMNS)
    published = isolated(peers.captum, work, PUBLISHED_NODES)
    row("IDG", "Captum", published, "idg")
    row("", "ours", explained(work, "idg"), "idg", published)
    row("", 'ours with `granularity="dimension"`', explained(work, "dimension"), "dimension", published)

    ig = explained(work, "ig")
    error = errors(ig.scores["ig"], reference["ig"]).mean()
    captum = isolated(peers.captum_at_error, work, ig.precision, reference["ig"], error)
    row("IG", "ours", ig, "ig")
    row("", "Captum", captum, "ig", ig)
    if find_spec("interpreto"):
        interpreto = isolated(peers.interpreto, work, int(captum.calls), ig.precision)
        print_contender("", "interpreto", len(work.texts), interpreto, beside=ig)

    library = isolated(peers.shap_pipeline, few)
    print_contender("SHAP", "`shap.Explainer(pipeline)`", len(few.texts), library)
    print_contender("", "ours", len(few.texts), explained(few, "shap"), beside=library)


def where_time_goes(works: dict[str, Work]) -> None:
    results = {method: explained(work, method) for method, work in works.items()}
    rate = isolated(matrix_rate, works["idg"].device, results["idg"].precision)
    print_header(("Method", "Posts", "Seconds a post", f"Share of {rate / 1e9:,.0f} GFLOPS", "ms outside the model"))
    for method, result in results.items():
        n_posts = len(works[method].texts)
        share = result.operations / result.seconds / rate
        outside = 1000 * result.outside / n_posts
        print_row(f"`{method}`", n_posts, f"{result.seconds / n_posts:.3g}", f"{share:.0%}", f"{outside:.1f}")


def start_up(work: Work) -> None:
    print_header(("One short text", "Seconds", "Ratio", "GB"))
    for row in scaling.start_up(work.model, work.device):
        print_row(*row)


def training(work: Work, corpus: Corpus) -> None:
    work = work._replace(model=TRAINING_MODEL)
    subset = replace(corpus, splits={"train": stratified_subset(corpus.splits["train"], TRAINING_POSTS, 0)})
    print_header(("Training", "Seconds a post", "GB"))
    theirs = isolated(peers.train, work, subset)
    prepare_process()  # as the study's command does
    for who, result in (("Hugging Face `Trainer`", theirs), ("ours", isolated(ours.train, work, subset, fresh=True))):
        print_row(who, f"{result.seconds / TRAINING_POSTS:.3g}", f"{result.gigabytes:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=DEFAULT_MODEL, help="a classifier of BERT-base's size")
    parser.add_argument("--device", default="cpu", help="such as cuda")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES[:3])
    parser.add_argument("--posts", type=int, help="from HateXplain's test split")
    parser.add_argument("--few", type=int, help="the posts for SHAP beside its library")
    options = parser.parse_args()
    kind = torch.device(options.device).type
    n_posts = options.posts or POSTS[kind][0]
    n_few = options.few or POSTS[kind][1]
    corpus = hatexplain.load(os.environ.get("HATEXPLAIN_DIR"))
    texts = [post.text for post in corpus.splits["test"]]
    random.Random(0).shuffle(texts)
    work, few, many = (
        Work(options.model, options.device, tuple(texts[:n])) for n in (n_posts, n_few, LRP_TIMES_POSTS * n_posts)
    )
    words = np.mean([len(text) for text in work.texts])
    print(
        f"{options.model} on {options.device}, torch {torch.__version__}, {torch.get_num_threads()} threads.", end=" "
    )
    print(f"The posts have {words:.0f} words on average.")

    suites = {
        "peers": lambda: beside_peers(work, few),
        "time": lambda: where_time_goes(
            {"idg": work, "lrp": many, "interaction": work, "shap": few if kind == "cpu" else work}
        ),
        "start": lambda: start_up(work),
        "training": lambda: training(work, corpus),
    }
    for name in options.suites:
        suites[name]()


if __name__ == "__main__":
    with exit_cleanly():
        main()
