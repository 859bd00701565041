"""`python -m benchmarks.methods RUN MODEL`: a HateXplain study's faithfulness, against each method's time alone.

In a study, methods share their work. Here each runs on its own, on the first of the run's posts.
"""

import argparse
from pathlib import Path
from time import perf_counter

from matplotlib.figure import Figure

from benchmarks import peers
from idg_lightning import Explainer
from idg_lightning.api.names import METHODS
from idg_lightning.data.corpus import Post
from idg_lightning.draw.style import GREY, PALETTE, panels, style
from idg_lightning.engine import Request
from idg_lightning.evaluation.results import Scores
from idg_lightning.report.tables import three_decimals, title_of
from idg_lightning.runs.stored import StoredRun
from idg_lightning.text.words import Text

COLUMNS = ("comprehensiveness", "sufficiency", "auprc")
WITH_TREES = ("idg", "lrp", "interaction")
NAMES = {"idg_word": "idg"}
"""From the study's names to Python's."""
LABEL_GAP = 0.055
"""The least distance between two labels, as a share of a panel's height."""


def seconds_a_post(model: str, method: str, requests: list[Request]) -> float:
    """With the prediction, and without loading, parsing and the first call's one-time costs."""
    engine = Explainer.from_pretrained(model, method, "given").engine
    engine.backend.tune()
    engine.explain([Request(requests[0].text.part(0, 2), requests[0].tree.part(0, 2))])
    start = perf_counter()
    engine.explain(requests)
    return (perf_counter() - start) / len(requests)


def draw(scores: dict[str, Scores], seconds: dict[str, float]) -> Figure:
    """`random` costs nothing and lies far off, so it is named in the titles."""
    figure, grid = panels(2, width=4.6, height=3.6, sharex=True)
    methods = [method for method in seconds if method != "random"]
    for axes, metric in zip(grid, COLUMNS, strict=False):
        means = {method: scores[method][metric]["mean"] for method in methods}
        gap = LABEL_GAP * (max(means.values()) - min(means.values()))
        height = float("-inf")
        for method in sorted(methods, key=means.__getitem__):
            colour = PALETTE[0] if method in WITH_TREES else GREY
            height = max(means[method], height + gap)
            axes.plot(seconds[method], means[method], "o", color=colour, ms=5)
            axes.text(seconds[method] * 1.15, height, method, color=colour, va="center", fontsize=8)
        floor = f" (random: {three_decimals(scores['random'][metric]['mean'])})" if "random" in scores else ""
        axes.set(title=title_of(metric) + floor, xscale="log", xlabel="seconds a post")
        axes.margins(x=0.25, y=0.15)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("model")
    parser.add_argument("--posts", type=int, default=20)
    parser.add_argument("--pipeline", action="store_true", help="time shap.Explainer(pipeline) too")
    parser.add_argument("--figure", type=Path)
    options = parser.parse_args()
    run = StoredRun(options.run)
    scores = {NAMES.get(name, name): own for name, own in run.metrics["methods"].items() if name != "idg"}
    stored = [run.run.explanation(run.methods[0], post_id) for post_id in run.post_ids()[: options.posts]]
    requests = [Request(Text(one.text, tuple(one.offsets)), one.tree) for one in stored]

    print(f"| method | seconds a post | {' | '.join(map(title_of, COLUMNS))} |\n|{' --- |' * (2 + len(COLUMNS))}")
    seconds = {}
    for method in filter(scores.__contains__, METHODS):
        seconds[method] = seconds_a_post(options.model, method, requests)
        means = [three_decimals(scores[method][metric]["mean"]) for metric in COLUMNS]
        print(f"| `{method}` | {seconds[method]:.3g} | {' | '.join(means)} |", flush=True)
    if options.pipeline:
        result = peers.shap_pipeline(options.model, [Post("", request.text) for request in requests])
        print(f"| `shap.Explainer(pipeline)` | {result.seconds / len(requests):.3g} |{' |' * len(COLUMNS)}")
    if options.figure:
        with style():
            draw(scores, seconds).savefig(options.figure, dpi=150)


if __name__ == "__main__":
    main()
