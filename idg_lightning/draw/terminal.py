"""A tree in the terminal. Text goes in as `rich.Text`, so that none is read as markup."""

from rich.console import Console
from rich.text import Text

from idg_lightning.draw.view import View
from idg_lightning.formats import Record
from idg_lightning.text.literal import literal

DEEPEST_GUIDE = 16
"""Levels of guide lines, past which a deep tree would leave no room for its words."""
NUMBER_WIDTH = 6


def print_tree(view: View, console: Console) -> None:
    console.print(Text.assemble((literal(view.headline), "bold"), (f" · {view.key}" if view.key else "", "dim")))
    remark_width = max(len(cell.remark) for cell in view.cells)
    for cell, guide in zip(view.cells, _guides(view.tree.parents), strict=True):
        line = Text.assemble((f" {cell.number:>{NUMBER_WIDTH}} ", f"{cell.ink} on {cell.fill}"), " ")
        if remark_width:
            line.append(f"{cell.remark:>{remark_width}} ")
        line.append(guide, "dim")
        line.append(literal(cell.text), "" if cell.bottom else "bold")
        console.print(line, no_wrap=True, overflow="ellipsis")
    if view.note:
        console.print(Text(literal(view.note), "dim"))


def print_highlights(phrases: list[str], label: str, console: Console) -> None:
    if phrases:
        console.print(Text(literal(f"Most for {label}: {_quoted(phrases)}")))


def print_flip(edit: Record | None, console: Console) -> None:
    sentence = "No deletion was found that changes the decision."
    if edit:
        outcome = (
            f"{edit['label']}, p = {edit['probability']:.3f} · predicted: {', '.join(edit['predicted']) or 'none'}"
        )
        sentence = f"Without {_quoted(edit['removed'])}: {outcome}"
    console.print(Text(literal(sentence)))


def _quoted(phrases: list[str]) -> str:
    return ", ".join(f"“{phrase}”" for phrase in phrases)


def _guides(parents: tuple[int, ...]) -> list[str]:
    """The lines that lead to each node."""
    last_child = {parent: node for node, parent in enumerate(parents)}
    guides = [""]
    stems = [""]  # what each node's children start with
    for node, parent in enumerate(parents[1:], 1):
        is_last = last_child[parent] == node
        guides.append(stems[parent] + ("└ " if is_last else "├ "))
        stem = stems[parent] + ("  " if is_last else "│ ")
        stems.append(stem[-2 * DEEPEST_GUIDE :])
    return guides
