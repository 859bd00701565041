"""What the metrics say in words: who is better, and where every post went."""

from collections import defaultdict
from collections.abc import Sequence

from idg_lightning.evaluation.results import Metrics
from idg_lightning.evaluation.scores import FEWEST_POSTS_TO_COMPARE
from idg_lightning.report.tables import DECIMALS, SPLIT_TITLES, headline_metrics, title_of, with_interval

HEADLINES = {"auprc": "Agreement with the rationales", "comprehensiveness": "Faithfulness to the model"}


def headline_verdicts(metrics: Metrics) -> list[str]:
    """The classifier's accuracy, and the methods' verdict on one metric of each kind."""
    lines = []
    if accuracy := metrics["classifier"].get("accuracy"):
        lines.append(f"Accuracy on the {accuracy['n']:,} labelled test posts is {with_interval(accuracy)}.")
    for name, subject in HEADLINES.items():
        lines += [f"{subject}, by {line}" for line in verdicts(metrics, [name])]
    return lines


def verdicts(metrics: Metrics, names: Sequence[str] | None = None) -> list[str]:
    """For each metric, what its leaders beat with a paired interval that excludes zero."""
    lines = []
    for name in names or headline_metrics(metrics["methods"].values()):
        if not metrics["differences"].get(name):
            continue
        if all(difference["n"] < FEWEST_POSTS_TO_COMPARE for difference in metrics["differences"][name].values()):
            lines.append(f"{title_of(name)}: too few posts to compare the methods.")
            continue
        beaten = _visibly_beaten(metrics, name)
        most = max(map(len, beaten.values()), default=0)
        leaders = defaultdict(list)  # by whom they beat
        for method, others in beaten.items():
            if len(others) == most:
                leaders[", ".join(others)].append(method)
        claims = [f"{', '.join(methods)} better than {others}" for others, methods in leaders.items()]
        lines.append(f"{title_of(name)}: {'; '.join(claims) or 'no clear difference'}.")
    return lines


def accounting(metrics: Metrics) -> list[str]:
    parser = metrics["parser"]["name"]
    lines = [f"{metrics['posts']} {metrics['split']} posts, {parser} trees, {metrics['protocol']} protocol."]
    if metrics["removal"]:
        lines.append(f"Faithfulness removes words by: {metrics['removal']}.")
    if metrics["decisions"]:
        lines.append(f"Predicted is {metrics['decisions']}.")
    if pooling := metrics["reading"].get("windows"):
        lines.append(f"A long text's output is the {pooling} of its windows'.")
    if metrics["answer_share"] is not None:
        lines.append(f"On average, {metrics['answer_share']:.0%} of the model's probability fell on the answers.")
    cut = {"explained posts": metrics["truncated"]}
    for split, count in metrics["classifier_truncated"].items():
        cut[f"labelled {SPLIT_TITLES[split]} posts"] = count
    for title, counts in (
        ("Left out of the explanation metrics", metrics["skipped"]),
        ("Not converged, and kept", metrics["not_converged"]),
        ("Unusable rationales", metrics["rationale_faults"]),
        ("Cut at the length limit", cut),
    ):
        if listed := ", ".join(f"{cause} ({count})" for cause, count in counts.items() if count):
            lines.append(f"{title}: {listed}.")
    return lines


def _visibly_beaten(metrics: Metrics, name: str) -> dict[str, list[str]]:
    """Saturated probabilities differ reliably in digits that no table shows. Such differences are left out."""
    differences = metrics["differences"][name]
    beaten = defaultdict(list)
    for method, others in metrics["better_than"][name].items():
        for other in others:
            difference = differences.get(f"{method} - {other}") or differences[f"{other} - {method}"]
            if round(difference["mean"], DECIMALS):
                beaten[method].append(other)
    return beaten
