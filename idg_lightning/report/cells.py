"""The depth-balanced tree as coloured cells, for figures, pages and the terminal alike."""

from math import copysign, sqrt
from typing import NamedTuple

from idg_lightning.explanation import Explanation, Phrase
from idg_lightning.text.tree import Tree

FOR, AGAINST, NEUTRAL = (202, 78, 22), (24, 104, 176), (245, 245, 243)


class Cell(NamedTuple):
    phrase: Phrase
    bottom: int
    top: int
    """The levels it fills, from 0 for the words; `top` is exclusive."""
    fill: str
    ink: str


def extents(tree: Tree) -> list[tuple[int, int]]:
    """A node sits at its height and reaches up to its parent."""
    heights = tree.heights
    return [(heights[node] - 1, heights[up] - 1 if node else heights[0]) for node, up in enumerate(tree.parents)]


def largest_score(explanation: Explanation) -> float:
    return max(abs(phrase.score) for phrase in explanation.phrases) or 1.0


def colours(share: float) -> tuple[str, str]:
    """Fill and ink for a share of the largest score. The root scale keeps small scores' signs visible."""
    strength = copysign(sqrt(abs(share)), share)
    end = FOR if strength > 0 else AGAINST
    fill = "".join(f"{round(a + (b - a) * abs(strength)):02x}" for a, b in zip(NEUTRAL, end, strict=True))
    return f"#{fill}", "#ffffff" if abs(strength) > 0.78 else "#1a1a1a"


def cells(explanation: Explanation) -> list[Cell]:
    scale = largest_score(explanation)
    placed = zip(explanation.phrases, extents(explanation.tree), strict=True)
    return [Cell(phrase, *extent, *colours(phrase.score / scale)) for phrase, extent in placed]


def signed(score: float, scale: float) -> str:
    """With the digits that suit scores up to `scale`."""
    digits = 1 if scale >= 20 else 2 if scale >= 0.5 else 3 if scale >= 0.05 else 4
    return f"{score:+.{digits}f}" if score else "0"


def headline(explanation: Explanation) -> str:
    notes = [f"{explanation.label}, p = {explanation.probability:.3f}", explanation.method]
    if not explanation.converged:
        notes.append(f"not converged (error about {explanation.error:.1%})")
    return " · ".join(notes)


def unseen_note(explanation: Explanation) -> str:
    unseen = explanation.words[explanation.n_seen :]
    if not unseen:
        return ""
    return f"Not seen by the model ({len(unseen)} words): {' '.join(unseen[:8])[:60]}{' …' * (len(unseen) > 8)}"
