"""`python -m benchmarks.page MODEL DIR`: how soon the page of 10,000 real posts opens, and answers a filter.

The posts are Toxic Spans' comments, and then HateXplain's normal posts. Their explanations are kept in DIR.
"""

import argparse
import csv
import os
import shutil
import subprocess
from pathlib import Path
from statistics import median
from time import perf_counter

from playwright.sync_api import sync_playwright

from benchmarks.printing import print_header, print_row
from benchmarks.scaling import EXPLAIN
from idg_lightning.data import hatexplain

TRIES = 5
FILTERS = {
    "false negatives": ("outcome", "false negatives"),
    "all posts": ("outcome", ""),
    "a threshold": ("threshold", "0.3"),
    "a search": ("search", "people"),
    "no search": ("search", ""),
}
SET_AND_DRAW = """async ([name, value]) => {
    const start = performance.now();
    const control = document.querySelector(`[name=${name}]`);
    control.value = value;
    control.dispatchEvent(new Event("input"));
    do await new Promise(requestAnimationFrame); while (document.querySelector("[aria-busy]"));
    await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""


def write_posts(path: Path, count: int) -> None:
    corpus = hatexplain.load(os.environ.get("HATEXPLAIN_DIR"))
    normal, toxic = corpus.classes
    with (Path(os.environ["TOXIC_SPANS_DIR"]) / "tsd_train.csv").open(encoding="utf-8", newline="") as file:
        rows = [(row["text"], toxic) for row in csv.DictReader(file)]
    rows += [(post.text.string, normal) for post in corpus.splits["train"] if post.label == 0]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows[:count]])


def measure(path: Path) -> dict[str, list[float]]:
    """Each try has a new browser page, and lasts until the first post's view is drawn."""
    seconds: dict[str, list[float]] = {name: [] for name in ("opening", *FILTERS)}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(TRIES):
            page = browser.new_page()
            start = perf_counter()
            page.goto(path.resolve().as_uri())
            page.wait_for_selector("#view .idg-text")
            seconds["opening"].append(perf_counter() - start)
            for name, setting in FILTERS.items():
                seconds[name].append(page.evaluate(SET_AND_DRAW, setting))
            page.close()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a classifier trained on HateXplain")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--posts", type=int, default=10_000)
    options = parser.parse_args()
    posts, run = options.folder / "posts.csv", options.folder / "run"
    write_posts(posts, options.posts)
    flags = "--method", "lrp", "--parser", "induced", "--input", posts, "--output", run
    subprocess.run([EXPLAIN, options.model, *flags], check=True)
    print(f"The page has {(run / 'report.html').stat().st_size / 1e6:.0f} MB.")
    print_header(["Step", "Median seconds", "Slowest"])
    for name, seconds in measure(run / "report.html").items():
        print_row(name, f"{median(seconds):.2f}", f"{max(seconds):.2f}")


if __name__ == "__main__":
    main()
