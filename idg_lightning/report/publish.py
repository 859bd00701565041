"""Draw all that a run's folder allows."""

from pathlib import Path

from idg_lightning.report.changes import Changes
from idg_lightning.report.decisions import write_decisions
from idg_lightning.report.figures import draw_figures
from idg_lightning.report.page import write_page, write_page_of_changes
from idg_lightning.report.terminal import print_line, print_summary, print_tables, wide_console
from idg_lightning.runs.stored import StoredRun


def publish(run: StoredRun, figures: bool = True) -> None:
    write_decisions(run)
    page = write_page(run, draw_figures(run) if figures else [])
    console = wide_console()
    if run.metrics:
        print_summary(run.metrics, console)
    print_line(f"Report: {page}", console)


def publish_changes(first: StoredRun, second: StoredRun, folder: Path) -> None:
    changes = Changes(first, second)
    changes.save(folder)
    page = write_page_of_changes(changes, folder)
    console = wide_console()
    print_tables(changes.tables(), console)
    for line in (*changes.findings(), f"Changes: {page}, and the whole lists as CSV beside it"):
        print_line(line, console)
