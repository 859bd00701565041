"""Tables in the terminal. Text goes in as `rich.Text`, so that none is read as markup."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from idg_lightning.evaluation.results import Metrics
from idg_lightning.report.audits import group_tables
from idg_lightning.report.sentences import accounting, verdicts
from idg_lightning.report.tables import Table, main_tables
from idg_lightning.text.literal import literal

COLUMN_PADDING = 3
LOG_WIDTH = 170


def print_summary(metrics: Metrics, console: Console) -> None:
    console.print()
    print_tables([*main_tables(metrics), *group_tables(metrics["groups"])], console)
    for line in ["Brackets are 95% bootstrap intervals over posts.", *verdicts(metrics), *accounting(metrics)]:
        print_line(line, console)


def print_line(line: str, console: Console) -> None:
    console.print(Text(literal(line)), soft_wrap=True)


def print_tables(tables: Iterable[Table], console: Console) -> None:
    """A table wider than the terminal is printed a few columns at a time."""
    for table in tables:
        header, *rows = ([literal(cell) for cell in line] for line in (table.header, *table.rows))
        widths = [max(map(len, column)) + COLUMN_PADDING for column in zip(header, *rows, strict=True)]
        console.print(Text(literal(table.title), "bold"))
        for columns in _column_groups(widths, console.width):
            drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False)
            for column in columns:
                drawn.add_column(
                    Text(header[column]), justify="left" if column in table.text_columns else "right", overflow="fold"
                )
            for place, row in enumerate(rows):
                drawn.add_row(*(Text(row[column], "bold" * ((place, column) in table.best)) for column in columns))
            console.print(drawn, "")
        if table.note:
            print_line(table.note, console)


def wide_console() -> Console:
    """A log file has no width to fit."""
    console = Console()
    return console if console.is_terminal else Console(width=LOG_WIDTH)


def _column_groups(widths: list[int], available: int) -> list[list[int]]:
    """Each starts with column 0, which names the rows."""
    groups = [[0]]
    for column in range(1, len(widths)):
        needed = sum(widths[member] for member in groups[-1]) + widths[column]
        if len(groups[-1]) > 1 and needed > available:
            groups.append([0])
        groups[-1].append(column)
    return groups
