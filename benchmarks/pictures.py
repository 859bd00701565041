"""`python -m benchmarks.pictures`: the manual's pictures of single texts, written to docs/images."""

import csv
import os
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.answers import SENTIMENT, TOXICITY
from idg_lightning import Explainer
from idg_lightning.draw.style import DPI

IMAGES = Path(__file__).parents[1] / "docs" / "images"
COMMENT = 128
"""A mild one, by its place in Toxic Spans' trial file."""
TREES = {
    "tree": ("idg", "(S (NP The (N bright (N cheerful colors))) (VP cannot (VP save (NP this (N dull story)))))"),
    "interaction": ("interaction", "(S (NP The plot) (VP is (ADJP not bad)))"),
}


def main() -> None:
    for name, (method, tree) in TREES.items():
        text = " ".join(word.rstrip(")") for word in tree.split() if not word.startswith("("))
        figure = Explainer.from_pretrained(SENTIMENT, method).explain(text, tree=tree).plot()
        figure.savefig(IMAGES / f"{name}.png", dpi=DPI)

    with (Path(os.environ["TOXIC_SPANS_DIR"]) / "tsd_trial.csv").open(encoding="utf-8", newline="") as file:
        comment = list(csv.DictReader(file))[COMMENT]["text"]
    explanation = Explainer.from_pretrained(TOXICITY, "lrp", "induced").explain(comment, flip=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 860, "height": 100}, device_scale_factor=1.5)
        page.set_content(explanation.to_html())
        page.screenshot(path=IMAGES / "view.png", full_page=True)


if __name__ == "__main__":
    main()
