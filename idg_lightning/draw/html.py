"""An explanation as HTML with no script, which notebooks and W&B would strip."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from idg_lightning.draw.colours import SHADES, tint
from idg_lightning.draw.outline import Outline, Row, next_depths
from idg_lightning.draw.summary import shortened
from idg_lightning.draw.view import View, Word
from idg_lightning.text.literal import literal, literal_lines

ASSETS = Path(__file__).with_name("assets")
LONGEST_PHRASE = 90
"""In characters."""
DEEPEST_INDENT = 12
"""Past it, a phone would have no room for the words."""


class Item(NamedTuple):
    """A row of nested `<details>`, which a template can write without recursion."""

    number: str
    tint: str
    text: str
    remark: str
    has_parts: bool
    is_open: bool
    is_deep: bool
    n_ending: int
    """How many phrases end with it."""


class Sentence(NamedTuple):
    end: int
    """The word after its last."""
    folded: list[Item]
    whole: list[Item]
    """Empty if folding hides nothing."""


@cache
def templates(*folders: Path) -> Environment:
    """Those of `folders` and ours. They escape all that they are given."""
    loader = FileSystemLoader([*folders, ASSETS])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, auto_reload=False)
    environment.filters.update(literal=literal, lines=literal_lines, tint=tint)
    environment.globals["SHADES"] = SHADES
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment


def view_html(view: View) -> str:
    """For a page that has `view.css`."""
    outline = Outline(view)
    sentences = {}
    if view.has_phrases:
        sentences = {node: _sentence(outline, node) for node in outline.sentences}
    return (
        templates()
        .get_template("view.html")
        .render(
            view=view,
            runs=list(_runs(view.words)),
            chosen=sentences.pop(outline.chosen, None),
            others=list(sentences.values()),
        )
    )


def fragment(views: Sequence[View], note: str = "") -> str:
    return templates().get_template("fragment.html").render(views=map(view_html, views), note=note)


def page(view: View) -> str:
    return templates().get_template("explanation.html").render(title=view.summary, views=[view_html(view)], note="")


def _runs(words: list[Word]) -> Iterator[list[Word]]:
    """Of words that are in one highlight or in none, and all seen or all not."""
    for _, run in groupby(words, lambda word: (word.highlight, word.is_seen)):
        yield list(run)


def _sentence(outline: Outline, top: int) -> Sentence:
    """In the folded tree, a phrase with nothing strong inside it opens to all its parts."""
    folded = outline.folded(top)
    rows = []
    opened = set()
    for row, next_depth in zip(folded, next_depths(folded), strict=True):
        if next_depth > row.depth:
            opened.add(row.node)
            rows.append(row)
        else:
            rows += [Row(inner.node, row.depth + inner.depth) for inner in outline.whole(row.node)]
    if top != outline.chosen:
        opened.discard(top)
    whole = outline.whole(top) if len(rows) < len(outline.under(top)) else []
    _, end = outline.tree.spans[top]
    return Sentence(end, _items(outline.view, rows, opened), _items(outline.view, whole, {top}) if whole else [])


def _items(view: View, rows: list[Row], opened: set[int]) -> list[Item]:
    items = []
    for (node, depth), next_depth in zip(rows, next_depths(rows), strict=True):
        cell = view.cells[node]
        text = literal(shortened(cell.text, LONGEST_PHRASE))
        nesting = next_depth > depth, node in opened, depth >= DEEPEST_INDENT, max(depth - next_depth, 0)
        items.append(Item(cell.number, tint(cell.shade), text, cell.remark, *nesting))
    return items
