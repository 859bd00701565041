"""An explanation in the terminal. Text goes in as `rich.Text`, so that none is read as markup."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from idg_lightning.draw.colours import SHADES, fill_and_ink
from idg_lightning.draw.outline import Outline, Row
from idg_lightning.draw.summary import shortened
from idg_lightning.draw.view import View
from idg_lightning.text.literal import literal, literal_lines

DEEPEST_GUIDE = 16
"""Levels of guide lines, past which a deep tree would leave no room for its words."""
NUMBER_WIDTH = 6
SHORTEST_PHRASE = 20
FAINTEST_SHADE = 8
"""A paler word is left as it is, since a terminal's own ground may be dark."""


def print_view(view: View, console: Console, all_phrases: bool = False) -> None:
    console.print(Text(literal(view.summary), "bold"))
    console.print(_shaded_text(view))
    swatches = (f" for {literal(view.label)} ", _style(SHADES)), " ", (" against ", _style(-SHADES))
    console.print(Text.assemble(*swatches, (f" {view.word_key} · {literal(view.source)}", "dim")))
    for note in view.notes:
        console.print(Text(literal(note), "dim"))
    if view.has_phrases or all_phrases:
        outline = Outline(view)
        rows = outline.whole(0) if all_phrases else outline.folded(outline.chosen)
        _print_rows(view, rows, console)
        folding = f" · {len(rows)} of {len(view.cells)} rows; --all-phrases prints all"
        console.print(Text(view.tree_key + (folding if len(rows) < len(view.cells) else ""), "dim"))


def _shaded_text(view: View) -> Text:
    text = Text()
    for word in view.words:
        styles = [_style(word.shade)] if abs(word.shade) >= FAINTEST_SHADE else []
        if word.highlight is not None:
            styles.append("bold underline")
        if word.is_unknown or not word.is_seen:
            styles.append("italic dim")
        text.append(literal_lines(word.before))
        text.append(literal_lines(word.text), " ".join(styles))
    return text.append(literal_lines(view.after_words))


def _print_rows(view: View, rows: Sequence[Row], console: Console) -> None:
    cells = [view.cells[row.node] for row in rows]
    remark_width = max(len(cell.remark) for cell in cells)
    for cell, guide in zip(cells, _guides([row.depth for row in rows]), strict=True):
        line = Text.assemble((f" {cell.number:>{NUMBER_WIDTH}} ", _style(cell.shade)), " ")
        if remark_width:
            line.append(f"{cell.remark:>{remark_width}} ")
        line.append(guide, "dim")
        room = max(console.width - len(line) - len(" … "), SHORTEST_PHRASE)
        line.append(shortened(literal(cell.text), room), "" if cell.bottom else "bold")
        console.print(line, no_wrap=True, overflow="ellipsis")


def _style(shade: int) -> str:
    fill, ink = fill_and_ink(shade)
    return f"{ink} on {fill}"


def _guides(depths: Sequence[int]) -> list[str]:
    """The lines that lead to each row.

    >>> _guides([0, 1, 2, 1])
    ['', '├ ', '│ └ ', '└ ']
    """
    guides = []
    going_on: set[int] = set()  # the depths at which a later row has the same parent
    for depth in reversed(depths):
        stem = ["│ " if level in going_on else "  " for level in range(max(1, depth - DEEPEST_GUIDE), depth)]
        branch = "├ " if depth in going_on else "└ "
        guides.append("".join(stem) + branch if depth else "")
        going_on = {level for level in going_on if level < depth} | {depth}
    return guides[::-1]
