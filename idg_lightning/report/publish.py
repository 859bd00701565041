"""Draw all that a run's folder allows."""

from rich.text import Text

from idg_lightning.report.figures import draw_figures
from idg_lightning.report.html import write_report
from idg_lightning.report.literal import literal
from idg_lightning.report.results import Results
from idg_lightning.report.terminal import print_summary, wide_console


def publish(results: Results, figures: bool = True) -> None:
    page = write_report(results, draw_figures(results) if figures else [])
    console = wide_console()
    if results.metrics:
        print_summary(results.metrics, console)
    console.print(Text(literal(f"Report: {page}")), soft_wrap=True)
