"""`python -m benchmarks.scaling MODEL`: whole commands through each interface, start-up included."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from time import perf_counter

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
import sys, pandas
from idg_lightning import Explainer
name, device, method, path = sys.argv[1:]
Explainer.from_pretrained(name, method, "induced", device=device).explain_many(pandas.read_csv(path).text)
"""
EXPLAIN = Path(sys.executable).with_name("idg-explain")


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


def interfaces(options: argparse.Namespace, path: Path) -> dict[str, tuple[object, ...]]:
    """Each explains the file's texts. The command also writes its page, and the study its metrics and figures."""
    model, device, method = options.model, options.device, options.method
    flags = "--method", method, "--parser", "induced", "--device", device
    data = "data=file", f"data.path={path}", f"output_dir={path}.study", "logger=none"
    study = (
        f"model.name={model}",
        "train=false",
        "parser=induced",
        f"explainer=[{method}]",
        f"trainer.accelerator={device}",
    )
    return {
        "Python": (sys.executable, "-c", PYTHON_SCRIPT, model, device, method, path),
        "`idg-explain --output`": (EXPLAIN, model, *flags, "--input", path, "--output", f"{path}.command"),
        "The study": (sys.executable, "-m", "idg_lightning", *data, *study),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--method", default="lrp")
    parser.add_argument("--short", type=int, nargs="*", default=[10, 1000], help="numbers of SST sentences")
    parser.add_argument("--long", type=int, nargs="*", default=[10], help="numbers of texts of ten sentences")
    options = parser.parse_args()
    sentences = cycle(post.text.string for post in sst.load(os.environ.get("SST_DIR")).splits["train"])
    sizes = [(count, "short", 1) for count in options.short]
    sizes += [(count, "long", SENTENCES_A_LONG_TEXT) for count in options.long]
    with tempfile.TemporaryDirectory() as folder:
        print(f"| Texts | {' | '.join(interfaces(options, Path()))} |\n| --- | --- | --- | --- |")
        for count, kind, n_sentences in sizes:
            path = Path(folder) / f"{count}_{kind}.csv"
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(
                    [["text"], *([" ".join(islice(sentences, n_sentences))] for _ in range(count))]
                )
            cells = ["{:.0f} s, {:.1f} GB".format(*command(*line)) for line in interfaces(options, path).values()]
            print(f"| {count:,} {kind} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
