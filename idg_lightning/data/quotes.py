"""Where in a text the words stand that a rationale quotes."""

import ast
import re
from typing import Any

from idg_lightning.data.cells import plain
from idg_lightning.text.words import Span

SEPARATORS = (";", "|", "\n", ",")
QUOTATION_MARKS = "\"'“”‘’«»"
UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese, in which a word may end at any letter."""


def find_quotes(cell: Any, string: str) -> list[Span]:
    """The characters of every place where a quote stands. Empty if any quote is not in the text.

    >>> find_quotes("Fool; a liar", "You fool, a liar and a foolish one")
    [(4, 8), (10, 16)]
    """
    spans = []
    for quote in _listed(cell):
        found = _find(quote, string, SEPARATORS)
        if not found:
            return []
        spans += found
    return spans


def _listed(cell: Any) -> list[str]:
    if isinstance(cell, str) and cell.lstrip().startswith(("['", '["')):
        try:
            cell = ast.literal_eval(cell.strip())
        except ValueError, SyntaxError:
            return [cell]
    quotes = cell if isinstance(cell, list) else [cell]
    return [plain(quote) for quote in quotes if plain(quote)]


def _find(quote: str, string: str, separators: tuple[str, ...]) -> list[Span]:
    """A quote is cut at a separator only if it is not in the text as a whole."""
    spans = _places(quote, string) or _places(quote.strip().strip(QUOTATION_MARKS), string)
    if spans or not separators:
        return spans
    for part in quote.split(separators[0]):
        found = _find(part, string, separators[1:])
        if part.strip() and not found:
            return []
        spans += found
    return spans


def _places(quote: str, string: str) -> list[Span]:
    if not quote.strip():
        return []
    pattern = r"\s+".join(map(re.escape, quote.split()))
    spans = []
    for match in re.finditer(pattern, string, re.IGNORECASE):
        if not _inside_word(match.start(), string) and not _inside_word(match.end(), string):
            spans.append(match.span())
    return spans


def _inside_word(position: int, string: str) -> bool:
    if not 0 < position < len(string):
        return False
    neighbours = string[position - 1 : position + 1]
    return neighbours.isalnum() and not UNSPACED_SCRIPT.search(neighbours)
