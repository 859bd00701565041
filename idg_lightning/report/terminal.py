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
    for table in tables:
        drawn = RichTable(title=Text(literal(table.title), "bold"), title_justify="left", box=box.SIMPLE_HEAD)
        for place, name in enumerate(table.header):
            drawn.add_column(Text(literal(name)), justify="right" if place else "left", overflow="fold")
        for row in table.rows:
            drawn.add_row(*(Text(literal(cell)) for cell in row))
        console.print(drawn)


def print_summary(metrics: Record, console: Console) -> None:
    console.print()
    print_tables(main_tables(metrics), console)
    for line in ["Brackets are 95% bootstrap intervals over posts.", *verdicts(metrics), *accounting(metrics)]:
        console.print(Text(literal(line)))


def wide_console() -> Console:
    """A log file has no width to fit."""
    console = Console()
    return console if console.is_terminal else Console(width=170)
