"""`python -m benchmarks.answers highlights|flips`: against people's spans, and against brute force."""

import argparse
import csv
import json
import os
import random
from itertools import combinations
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import numpy as np

from idg_lightning import Explainer
from idg_lightning.backends.function import without_words
from idg_lightning.data import sst
from idg_lightning.metrics.bootstrap import mean_interval
from idg_lightning.report.tables import with_interval
from idg_lightning.text.words import Text

TOXICITY = "unitary/toxic-bert"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MOST_WORDS = 12


def highlights(options: argparse.Namespace) -> None:
    """The character F1 of SemEval-2021 Task 5, on its trial file."""
    with (Path(os.environ["TOXIC_SPANS_DIR"]) / "tsd_trial.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))[: options.texts]
    explainer = Explainer.from_pretrained(options.model or TOXICITY, options.method, "flat")
    start = perf_counter()
    explanations = explainer.explain_many([row["text"] for row in rows], target="toxic")
    seconds = perf_counter() - start
    scores = []
    for row, explanation in zip(rows, explanations, strict=True):
        ours = {character for phrase in explanation.highlights() for character in range(*phrase.offsets)}
        theirs = set(json.loads(row["spans"]))
        scores.append(2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours or theirs else 1.0)
    estimate = mean_interval(np.array(scores))
    print(f"Character F1 {with_interval(estimate)} on {len(rows)} comments, {seconds / len(rows):.2f} s each")


def flips(options: argparse.Namespace) -> None:
    """On SST's test sentences of up to twelve words."""
    texts = [Text.split(post.text.string) for post in sst.load(os.environ.get("SST_DIR")).splits["test"]]
    short = random.Random(0).sample([text for text in texts if len(text) <= MOST_WORDS], options.texts or 100)
    explainer = Explainer.from_pretrained(options.model or SENTIMENT, "random")
    backend = explainer.engine.backend
    results = []
    for text in short:
        with patch.object(backend, "predict", wraps=backend.predict) as predict:
            start = perf_counter()
            edit = explainer.flip(text.string)
            seconds = perf_counter() - start
        lengths = [len(one.ids) for call in predict.call_args_list for one in call.args[0]]
        found = len(edit.removed) if edit else None
        results.append(
            (found == _fewest_by_brute_force(explainer, text), edit is None, sum(lengths) / lengths[0], seconds)
        )
    equal, none, passes, seconds = np.array(results).T
    print(f"{equal.sum():.0f} of {len(short)} equal brute force; {none.sum():.0f} have no flip")
    print(f"Forward passes: {passes.mean():.0f} on average, {passes.max():.0f} at most; {seconds.mean():.2f} s each")


def _fewest_by_brute_force(explainer: Explainer, text: Text) -> int | None:
    backend = explainer.engine.backend

    def decisions(strings: list[str]) -> np.ndarray:
        return backend.predict(backend.encode([Text.split(string) for string in strings])).probabilities.argmax(1)

    (before,) = decisions([text.string])
    words = range(len(text))
    for size in range(1, len(text)):
        left = [without_words(text, [word not in deleted for word in words]) for deleted in combinations(words, size)]
        if (decisions(left) != before).any():
            return size
    return None


def main() -> None:
    suites = {"highlights": highlights, "flips": flips}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--model")
    parser.add_argument("--method", default="lrp", help="for highlights")
    parser.add_argument("--texts", type=int)
    options = parser.parse_args()
    suites[options.suite](options)


if __name__ == "__main__":
    main()
