"""The methods' scores as a LaTeX table."""

import re
from collections.abc import Mapping, Sequence

from idg_lightning.evaluation.results import Estimate, Scores
from idg_lightning.report.tables import DECIMALS, best_mean, three_decimals, title_of
from idg_lightning.text.literal import literal

_COMMANDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after \\ it would open an argument
    "*": "{*}",
    "↓": r"$\downarrow$",
}
_SPECIAL = re.compile(f"[&%$#_{{}}{re.escape(''.join(_COMMANDS))}]")


def latex_table(methods: Mapping[str, Scores], names: Sequence[str], intervals: bool, unranked: Sequence[str]) -> str:
    """A booktabs `tabular`. Each column's best mean is bold, and so are those that round to the same."""
    rows = {method: [escape(method)] for method in methods}
    for name in names:
        best = best_mean(name, [own for method, own in methods.items() if method not in unranked])
        for method, own in methods.items():
            rows[method].append(_cell(own.get(name), None if method in unranked else best, intervals))
    header = ["Method", *(escape(title_of(name)) for name in names)]
    lines = [
        rf"\begin{{tabular}}{{l{'r' * len(names)}}}",
        r"\toprule",
        _line(header),
        r"\midrule",
        *map(_line, rows.values()),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def escape(text: str) -> str:
    r"""
    >>> print(escape("my_ig & 5%"))
    my\_ig \& 5\%
    """
    return _SPECIAL.sub(lambda special: _COMMANDS.get(special[0], "\\" + special[0]), literal(text))


def _cell(estimate: Estimate | None, best: float | None, with_interval: bool) -> str:
    if estimate is None:
        return "--"
    mean, low, high = (three_decimals(estimate[key]).replace("-", "$-$") for key in ("mean", "low", "high"))
    if round(estimate["mean"], DECIMALS) == best:
        mean = rf"\textbf{{{mean}}}"
    return rf"{mean} {{\scriptsize [{low}, {high}]}}" if with_interval else mean


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
