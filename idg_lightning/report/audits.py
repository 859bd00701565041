"""Groups and term swaps as tables, and what stands out in them as sentences."""

from idg_lightning.evaluation.groups import UNGROUPED
from idg_lightning.evaluation.results import GroupScores, Scores
from idg_lightning.evaluation.swaps import Swaps, TermEffect
from idg_lightning.metrics.bias import OVERALL
from idg_lightning.report.tables import Table, table, three_decimals

LONGEST_EXAMPLE = 120
"""In characters."""
FEWEST_FOR_FINDING = 10
"""Posts. Among many groups, some smaller one stands out by chance."""
RATES = {
    "false_positive_rate": "The false positive rate for {label}",
    "false_negative_rate": "The false negative rate for {label}",
    "flagged": "The share of posts flagged as {label}",
}


def group_tables(groups: GroupScores) -> list[Table]:
    note = (
        "Rates have 95% Wilson intervals, at the run's own threshold. A blank cell has too few posts. "
        f"The row {OVERALL} has the rates of all posts, and for any AUC a mean that leans toward the lowest."
    )
    tables = [one for label, rows in groups.items() for one in table(f"Groups: {label}", "group", rows)]
    return [one._replace(note=note) for one in tables]


def group_findings(groups: GroupScores) -> list[str]:
    """The group with the highest rate, of those whose interval lies above the rate of all posts."""
    findings = []
    for label, rows in groups.items():
        has_labels = "error_rate" in rows[OVERALL]
        for metric, subject in RATES.items():
            if (metric != "flagged") == has_labels and (group := _clearly_highest(rows, metric)):
                own, overall = rows[group][metric], rows[OVERALL][metric]
                rates = f"{own['mean']:.0%} of {own['n']:,} posts, against {overall['mean']:.0%} overall"
                findings.append(f"{subject.format(label=label)} stands out in the group {group}: {rates}.")
    return findings


def swap_table(swaps: Swaps) -> Table:
    rows = []
    for one in swaps["terms"]:
        example = f"{_around(one['example'], one['term'])} ({three_decimals(one['example_score'])})"
        other = f"{one['other_term']} ({three_decimals(one['other_score'])})"
        rows.append([one["term"], _effect(one), three_decimals(one["score"]), example, other])
    note = f"Effect: the score with the term, less its mean with the others in its place. Texts: {swaps['texts']:,}."
    if swaps["left_out"]:
        note += f" Left out, since the model did not read the term: {swaps['left_out']:,}."
    header = ["term", "effect", "mean score", "example", "the same with"]
    return Table(f"Term swaps: {swaps['label']}", header, rows, note=note, text_columns=(0, 3, 4))


def swap_finding(swaps: Swaps) -> str:
    first, *_, last = swaps["terms"]
    return (
        f"In place of the other terms, “{first['term']}” moves {swaps['label']} by {_effect(first)}, "
        f"and “{last['term']}” by {_effect(last)}."
    )


def _clearly_highest(rows: dict[str, Scores], metric: str) -> str | None:
    rates = {group: scores[metric] for group, scores in rows.items() if metric in scores}
    large = {group: rate for group, rate in rates.items() if rate["n"] >= FEWEST_FOR_FINDING and group != UNGROUPED}
    above = [group for group, rate in large.items() if rate["low"] > rates[OVERALL]["mean"]]
    return max(above, key=lambda group: rates[group]["mean"], default=None)


def _effect(one: TermEffect) -> str:
    effect = "+" * (one["effect"] > 0) + three_decimals(one["effect"])
    if one["low"] is None or one["high"] is None:
        return effect
    return f"{effect} [{three_decimals(one['low'])}, {three_decimals(one['high'])}]"


def _around(text: str, term: str) -> str:
    """The passage with the term."""
    start = text.lower().find(term.lower()) - LONGEST_EXAMPLE // 2
    if len(text) <= LONGEST_EXAMPLE:
        return text
    passage = text[max(start, 0) :][:LONGEST_EXAMPLE]
    return "…" * (start > 0) + passage + "…" * (not text.endswith(passage))
