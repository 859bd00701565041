"""`python -m benchmarks.scaling MODEL`: whole commands through each interface, start-up included."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice, product
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from benchmarks.printing import print_header, print_row
from idg_lightning.data import sst

SHORT_TEXT = "The plot is not bad at all"
START_UP_TRIES = 3
SENTENCES_A_LONG_TEXT = 10
BARE_SCRIPT = """
import sys, torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
name, device, text = sys.argv[1:]
model = AutoModelForSequenceClassification.from_pretrained(name).to(device)
with torch.no_grad():
    print(model(**AutoTokenizer.from_pretrained(name)(text, return_tensors="pt").to(device)).logits)
"""
PYTHON_SCRIPT = """
import json, sys, pandas
from idg_lightning import Explainer, evaluate, to_frame
name, device, method, path, options = sys.argv[1:]
explainer = Explainer.from_pretrained(name, method, "induced", device=device, **json.loads(options))
table = pandas.read_csv(path)
texts = list(zip(table.text, table.text_pair)) if "text_pair" in table else table.text
"""
FUNCTION_SCRIPT = """
import sys, pandas
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from idg_lightning import Explainer
texts = pandas.read_csv(sys.argv[1]).text
model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, texts.index % 2)
Explainer.from_function(model.predict_proba, ["even", "odd"]).explain_many(texts)
"""
PROMPT = "Is this review positive? {text} Answer Yes or No."
EXPLAIN = Path(sys.executable).with_name("idg-explain")
INTERFACES = {"python": "Python", "command": "`idg-explain --output`", "study": "The study"}


class Feature(NamedTuple):
    """How each interface asks for it; None for one that does not have it."""

    call: str = "[e.highlights() for e in explainer.explain_many(texts)]"
    options: Mapping[str, object] | None = None
    flags: Sequence[str] | None = ()
    overrides: Sequence[str] | None = ()


FEATURES = {
    "explain": Feature(),
    "pairs": Feature(),
    "flip": Feature("explainer.explain_many(texts); explainer.flip_many(texts)", flags=["--flip"], overrides=None),
    "evaluate": Feature("evaluate(explainer, texts, methods=[method]).to_frame()", flags=None, overrides=None),
    "frames": Feature("to_frame(explainer.explain_many(texts), level='phrase')", flags=None, overrides=None),
    "function": Feature(flags=None, overrides=None),
    "windows": Feature(
        options={"windows": True, "max_length": 64},
        flags=["--windows", "--max-length", "64"],
        overrides=["explain.windows=true", "explain.max_length=64"],
    ),
    "prompt": Feature(
        options={"prompt": PROMPT, "answers": {"bad": "No", "good": "Yes"}},
        flags=["--prompt", PROMPT, "--answers", "bad=No,good=Yes"],
        overrides=[f"model.prompt='{PROMPT}'", "+model.answers={bad:No,good:Yes}"],
    ),
}


def command(*line: object) -> tuple[float, float]:
    """Its seconds, and its peak memory in GB."""
    start = perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        _, status, usage = os.wait4(subprocess.Popen(list(map(str, line)), stdout=output, stderr=output).pid, 0)
        if status:
            output.seek(0)
            sys.exit(output.read())
    return perf_counter() - start, usage.ru_maxrss / 2**20


def start_up(model: str, device: str) -> Iterator[tuple[str, ...]]:
    """The quickest of a few tries each."""
    explain = EXPLAIN, model, SHORT_TEXT, "--device", device, "--parser", "induced"
    lines = {
        "A bare script that loads the model and predicts": (
            sys.executable,
            "-c",
            BARE_SCRIPT,
            model,
            device,
            SHORT_TEXT,
        ),
        "`idg-explain --parser induced`": explain,
    }
    tries = [[command(*line) for line in lines.values()] for _ in range(START_UP_TRIES)]
    results = [min(own) for own in zip(*tries, strict=True)]
    for title, (seconds, gigabytes) in zip(lines, results, strict=True):
        yield title, f"{seconds:.1f}", f"{seconds / results[0][0]:.2f}", f"{gigabytes:.1f}"


def command_lines(options: argparse.Namespace, name: str, path: Path) -> dict[str, Sequence[object]]:
    """By interface. The command also writes its page, and the study its metrics and figures."""
    model, device, method = options.model, options.device, options.method
    feature = FEATURES[name]
    arguments = model, device, method, path, json.dumps(feature.options or {})
    lines: dict[str, Sequence[object]] = {"python": (sys.executable, "-c", PYTHON_SCRIPT + feature.call, *arguments)}
    if name == "function":
        lines["python"] = sys.executable, "-c", FUNCTION_SCRIPT, path
    if feature.flags is not None:
        flags = "--method", method, "--parser", "induced", "--device", device, *feature.flags
        lines["command"] = EXPLAIN, model, *flags, "--input", path, "--output", f"{path}.command"
    if feature.overrides is not None:
        data = "data=file", f"data.path={path}", f"output_dir={path}.study", "logger=none"
        explaining = "train=false", "parser=induced", f"explainer=[{method}]", f"trainer.accelerator={device}"
        study = f"model.name={model}", *data, *explaining, *feature.overrides
        lines["study"] = sys.executable, "-m", "idg_lightning", *study
    return lines


def write_texts(path: Path, sentences: Iterator[str], count: int, n_sentences: int, columns: Sequence[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for _ in range(count):
            writer.writerow([" ".join(islice(sentences, n_sentences)) for _ in columns])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a classifier; for the feature prompt, a language model")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--method", default="lrp")
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=["explain"])
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--short", type=int, nargs="*", default=[10, 1000], help="numbers of SST sentences")
    parser.add_argument("--long", type=int, nargs="*", default=[10], help="numbers of texts of ten sentences")
    options = parser.parse_args()
    sentences = [post.text.string for post in sst.load(os.environ.get("SST_DIR")).splits["train"]]
    sizes = [(count, "short", 1) for count in options.short]
    sizes += [(count, "long", SENTENCES_A_LONG_TEXT) for count in options.long]
    print_header(["Feature", "Texts", *(INTERFACES[name] for name in options.interfaces)])
    with tempfile.TemporaryDirectory() as folder:
        for feature, (count, kind, n_sentences) in product(options.features, sizes):
            path = Path(folder) / f"{feature}_{count}_{kind}.csv"
            columns = ["text", "text_pair"] if feature == "pairs" else ["text"]
            write_texts(path, cycle(sentences), count, n_sentences, columns)
            lines = command_lines(options, feature, path)
            cells = []
            for name in options.interfaces:
                cells.append("{:.0f} s, {:.1f} GB".format(*command(*lines[name])) if name in lines else "")
            print_row(feature, f"{count:,} {kind}", *cells)


if __name__ == "__main__":
    main()
