"""What `evaluate` returns."""

from __future__ import annotations  # so that inspect.signature needs no TYPE_CHECKING import

from collections.abc import Sequence
from dataclasses import dataclass
from io import StringIO
from typing import TYPE_CHECKING

from rich.console import Console

from idg_lightning.errors import UserError, require_choice
from idg_lightning.evaluation.results import Metrics, Scores
from idg_lightning.explanation import Explanation
from idg_lightning.report.latex import latex_table
from idg_lightning.report.tables import headline_metrics
from idg_lightning.report.terminal import LOG_WIDTH, print_summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, repr=False)
class Results:
    """Printing it gives the study's tables."""

    metrics: Metrics
    """All that a study's `metrics.json` holds."""
    explanations: dict[str, list[Explanation | None]]
    """By method, in the texts' order; None where the method failed on a text."""

    @property
    def methods(self) -> dict[str, Scores]:
        """By method and metric: the `mean`, and the `low` and `high` ends of its 95% interval over `n` texts."""
        return self.metrics["methods"]

    def to_frame(self, intervals: bool = False) -> DataFrame:
        """The means, with a row a method and a column a headline metric.

        With `intervals`, a row for each method and metric, with `mean`, `low`, `high` and `n`.
        """
        from pandas import DataFrame

        rows = []
        for method, scores in self.methods.items():
            rows += [{"method": method, "metric": name, **estimate} for name, estimate in scores.items()]
        frame = DataFrame(rows, columns=["method", "metric", "mean", "low", "high", "n"])
        if intervals:
            return frame
        means = frame.pivot(index="method", columns="metric", values="mean")
        return means.reindex(index=list(self.methods), columns=headline_metrics(self.methods.values()))

    def to_latex(self, metrics: Sequence[str] | None = None, intervals: bool = False) -> str:
        """A booktabs table with the best of each column in bold; by default of the headline metrics."""
        self._require_scores()
        known = dict.fromkeys(name for scores in self.methods.values() for name in scores)
        for name in metrics or ():
            require_choice("metric", name, known)
        names = metrics or headline_metrics(self.methods.values())
        return latex_table(self.methods, names, intervals, unranked=self.metrics["supervised"])

    def plot(self) -> Figure:
        """A panel for each headline metric, with each method's mean and interval."""
        from idg_lightning.draw.style import style
        from idg_lightning.report.method_figures import of_methods

        self._require_scores()
        with style():
            return of_methods(self.methods)

    def _require_scores(self) -> None:
        if not self.methods:
            raise UserError(f"No text was scored, so there is nothing to show. Left out: {self.metrics['skipped']}.")

    def __repr__(self) -> str:
        text = StringIO()
        print_summary(self.metrics, Console(file=text, width=LOG_WIDTH, force_jupyter=False, color_system=None))
        return text.getvalue().strip()
