"""`python -m benchmarks.methods RUN MODEL`: a HateXplain study's faithfulness, against each method's time alone.

In a study, methods share their work. Here each runs on its own, on some of the run's posts, spread evenly over
their lengths.
"""

import argparse
from pathlib import Path
from time import perf_counter

from matplotlib.figure import Figure

from benchmarks import peers
from benchmarks.measure import Work
from idg_lightning import Explainer
from idg_lightning.api.names import METHODS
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
LABEL_PLACES = (((6, 0), "left"), ((-6, 0), "right"), ((0, 10), "center"), ((0, -10), "center"))
"""Beside a point, in the order in which they are tried."""


def seconds_a_post(model: str, method: str, requests: list[Request]) -> float:
    """With the prediction, and without loading, parsing and the first call's one-time costs."""
    engine = Explainer.from_pretrained(model, method, "given", device="cpu").engine
    engine.backend.tune()
    engine.explain([Request(requests[0].text.part(0, 2), requests[0].tree.part(0, 2))])
    start = perf_counter()
    engine.explain(requests)
    return (perf_counter() - start) / len(requests)


def draw(scores: dict[str, Scores], seconds: dict[str, float]) -> Figure:
    """`random` costs nothing and lies far off, so it is named in the title."""
    figure, (axes,) = panels(1, width=7, height=4.4)
    means = {method: scores[method]["comprehensiveness"]["mean"] for method in seconds}
    floor = f" (random: {three_decimals(means.pop('random'))})" if "random" in means else ""
    colours = {method: PALETTE[0] if method in WITH_TREES else GREY for method in means}
    points = [axes.plot(seconds[method], means[method], "o", color=colours[method], ms=5)[0] for method in means]
    axes.set(title=f"Comprehensiveness{floor}. Blue methods score phrases", xscale="log", xlabel="seconds a post")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(x=0.2, y=0.1)
    figure.draw_without_rendering()
    taken = [point.get_window_extent() for point in points]
    for method, mean in means.items():
        label = axes.annotate(method, (seconds[method], mean), (0, 0), textcoords="offset points", va="center")
        for offset, alignment in LABEL_PLACES:
            label.set(position=offset, ha=alignment, color=colours[method])
            if not label.get_window_extent().count_overlaps(taken):
                break
        taken.append(label.get_window_extent())
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("model")
    parser.add_argument("--posts", type=int, default=20)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--pipeline", action="store_true", help="time shap.Explainer(pipeline) too")
    parser.add_argument("--figure", type=Path)
    options = parser.parse_args()
    run = StoredRun(options.run)
    scores = {NAMES.get(name, name): own for name, own in run.metrics["methods"].items() if name != "idg"}
    by_length = sorted(run.explanations(run.methods[0]), key=lambda one: len(one.words))
    n_posts = min(options.posts, len(by_length))
    stored = [by_length[int((place + 0.5) * len(by_length) / n_posts)] for place in range(n_posts)]
    requests = [Request(Text(one.text, tuple(one.offsets)), one.tree) for one in stored]

    print(f"{len(stored)} posts of {sum(len(one.words) for one in stored) / len(stored):.1f} words on average\n")
    print(f"| method | seconds a post | {' | '.join(map(title_of, COLUMNS))} |\n|{' --- |' * (2 + len(COLUMNS))}")
    seconds = {}
    for method in filter(scores.__contains__, options.methods):
        seconds[method] = seconds_a_post(options.model, method, requests)
        means = [three_decimals(scores[method][metric]["mean"]) for metric in COLUMNS]
        print(f"| `{method}` | {seconds[method]:.3g} | {' | '.join(means)} |", flush=True)
    if options.pipeline:
        result = peers.shap_pipeline(Work(options.model, "cpu", tuple(request.text for request in requests)))
        print(f"| `shap.Explainer(pipeline)` | {result.seconds / len(requests):.3g} |{' |' * len(COLUMNS)}")
    if options.figure:
        with style():
            draw(scores, seconds).savefig(options.figure, dpi=150)


if __name__ == "__main__":
    main()
