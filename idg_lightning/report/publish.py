"""Draw all that a run's folder allows."""

from idg_lightning.report.figures import draw_figures
from idg_lightning.report.page import write_page
from idg_lightning.report.terminal import print_line, print_summary, wide_console
from idg_lightning.runs.stored import StoredRun


def publish(run: StoredRun, figures: bool = True) -> None:
    page = write_page(run, draw_figures(run) if figures else [])
    console = wide_console()
    if run.metrics:
        print_summary(run.metrics, console)
    print_line(f"Report: {page}", console)
