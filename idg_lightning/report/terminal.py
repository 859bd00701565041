"""Trees and tables in the terminal. Text goes in as `rich.Text`, so that none is read as markup."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from idg_lightning.explanation import Explanation
from idg_lightning.report.cells import cells, headline, largest_score, signed, unseen_note
from idg_lightning.report.literal import literal
from idg_lightning.report.tables import Table, accounting, main_tables, verdicts
from idg_lightning.storage.files import Record

DEEPEST_GUIDE = 16


def print_tree(explanation: Explanation, console: Console) -> None:
    console.print(Text(literal(headline(explanation)), "bold"))
    parents, scale = explanation.tree.parents, largest_score(explanation)
    last_child = {parent: node for node, parent in enumerate(parents)}
    stems: list[str] = []
    for node, cell in enumerate(cells(explanation)):
        last = last_child[parents[node]] == node
        stem = stems[parents[node]] if node else ""
        stems.append((stem + ("  " if last else "│ "))[-2 * DEEPEST_GUIDE :] if node else "")
        line = Text.assemble((f" {signed(cell.phrase.score, scale):>6} ", f"{cell.ink} on {cell.fill}"), " ")
        if cell.phrase.interaction is not None:
            line.append(f"Δ{signed(cell.phrase.interaction, scale):<7}" if cell.bottom else " " * 8)
        line.append(stem + ("└ " if last else "├ ") if node else "", "dim")
        line.append(literal(cell.phrase.text), "" if cell.bottom else "bold")
        console.print(line, no_wrap=True, overflow="ellipsis")
    if note := unseen_note(explanation):
        console.print(Text(literal(note), "dim"))


def print_tables(tables: Iterable[Table], console: Console) -> None:
    """A table wider than the terminal is printed a few columns at a time."""
    for table in tables:
        lines = [[literal(cell) for cell in line] for line in (table.header, *table.rows)]
        first, *widths = (max(map(len, column)) + 3 for column in zip(*lines, strict=True))
        groups: list[list[int]] = [[]]
        for column, width in enumerate(widths, 1):
            if groups[-1] and first + sum(widths[other - 1] for other in groups[-1]) + width > console.width:
                groups.append([])
            groups[-1].append(column)
        console.print(Text(literal(table.title), "bold"))
        for group in groups:
            drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False)
            for column in (0, *group):
                drawn.add_column(Text(lines[0][column]), justify="right" if column else "left", overflow="fold")
            for line in lines[1:]:
                drawn.add_row(*(Text(line[column]) for column in (0, *group)))
            console.print(drawn, "")


def print_summary(metrics: Record, console: Console) -> None:
    console.print()
    print_tables(main_tables(metrics), console)
    for line in ["Brackets are 95% bootstrap intervals over posts.", *verdicts(metrics), *accounting(metrics)]:
        console.print(Text(literal(line)))


def wide_console() -> Console:
    """A log file has no width to fit."""
    console = Console()
    return console if console.is_terminal else Console(width=170)
