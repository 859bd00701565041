"""`python -m benchmarks.scaling MODEL`: whole `idg-explain` commands, start-up included."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from idg_lightning.data import sst


def command(title: str, *arguments: object) -> None:
    start = perf_counter()
    line = [Path(sys.executable).with_name("idg-explain"), *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{title} failed")
    print(f"| {title} | {perf_counter() - start:.1f} s | {usage.ru_maxrss / 2**20:.2f} GB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--posts", type=int, nargs="*", default=[100, 1000], help="numbers of SST sentences")
    parser.add_argument("--nodes", type=int, nargs="*", default=[2000], help="for a text of 512 tokens")
    options = parser.parse_args()
    sentences = [post.text.string for post in sst.load(os.environ.get("SST_DIR")).splits["test"]]
    explain = options.model, "--parser", "induced"
    command("--help", "--help")
    command("one short text", *explain, "The plot is not bad at all")
    with tempfile.TemporaryDirectory() as folder:
        for count in options.posts:
            path = Path(folder) / f"{count}.txt"
            path.write_text("\n".join(sentences[:count]), encoding="utf-8")
            command(f"{count} sentences", *explain, "--input", path, "--output", path.with_suffix(""))
    for nodes in options.nodes:
        command(f"512 tokens, {nodes} nodes", *explain, " ".join(sentences[:60]), "--n-steps", nodes)


if __name__ == "__main__":
    main()
