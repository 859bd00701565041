"""The posts as the page holds them: what lists, filters and rankings need, and their views, packed until chosen."""

import json
import zlib
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from idg_lightning.draw.colours import MARKED, shade_of, tint
from idg_lightning.draw.html import templates, view_html
from idg_lightning.explanation import Explanation
from idg_lightning.formats import Record
from idg_lightning.report.changes import Changes
from idg_lightning.report.decisions import highlights_of, text_of
from idg_lightning.report.rankings import terms
from idg_lightning.runs.stored import StoredPost, StoredRun
from idg_lightning.text.literal import literal, literal_lines

ASSETS = Path(__file__).with_name("assets")
POSTS_IN_A_PACK = 16
"""Their markup is alike, so together they compress to a half."""
SHARE_UNITS = 10_000
"""Shares are written as whole numbers of these parts."""

Explained = dict[str, dict[int, Explanation]]
"""By method and class."""


class Pack(NamedTuple):
    posts: list[Record]
    views: str
    """JSON, deflated and in base 64."""


def packs(run: StoredRun, changes: Changes | None) -> Iterator[Pack]:
    post_ids = run.post_ids()
    earlier_decisions = {one.id: literal(one.before) for one in changes.flipped} if changes else {}
    for start in range(0, len(post_ids), POSTS_IN_A_PACK):
        records = []
        views = []
        for post in map(run.post, post_ids[start : start + POSTS_IN_A_PACK]):
            explained = {method: run.by_class(one) for method, one in post.explanations.items()}
            records.append(_listed(run, post, explained) | {"before": earlier_decisions.get(post.id)})
            views.append(_views(post, explained) | {"before": _earlier_view(post, changes)})
        yield Pack(records, b64encode(zlib.compress(json.dumps(views).encode())).decode())


def _listed(run: StoredRun, post: StoredPost, explained: Explained) -> Record:
    first = next(iter(post.explanations.values()))
    shares: dict[str, dict[int, list[int]]] = defaultdict(dict)
    highlights: dict[str, dict[int, str]] = defaultdict(dict)
    for method, by_class in explained.items():
        for index, explanation in by_class.items():
            by_term = _shares(explanation)  # the terms are the same each time, since all share a tree
            shares[method][index] = [round(share * SHARE_UNITS) for share in by_term.values()]
            highlights[method][index] = literal(highlights_of(explanation))
    return {
        "id": literal(post.id),
        "text": literal_lines(text_of(post)),
        "probabilities": post.probabilities,
        "truth": post.truth,
        "decided": post.decided,
        "explained": run.head.labels.index(first.label),
        "groups": [literal(group) for group in post.groups],
        "cut": post.is_cut,
        "unconverged": [method for method, explanation in post.explanations.items() if not explanation.converged],
        "terms": "\n".join("\t".join(map(literal, words)) for words in by_term),  # no literal text has these two
        "shares": shares,
        "highlights": highlights,
    }


def _shares(explanation: Explanation) -> dict[tuple[str, ...], float]:
    """A term that occurs twice has one share, so that its posts can be counted."""
    shares: dict[tuple[str, ...], float] = defaultdict(float)
    for words, share in terms(explanation):
        shares[words] += share
    return shares


def _views(post: StoredPost, explained: Explained) -> Record:
    """As `draw` gives them to a notebook."""
    methods = {}
    for method, by_class in explained.items():
        methods[method] = {index: view_html(explanation.view()) for index, explanation in by_class.items()}
    return {"methods": methods, "rationale": _rationale(post)}


def _rationale(post: StoredPost) -> str | None:
    if not post.rationale:
        return None
    view = next(iter(post.explanations.values())).view()
    tints = [tint(shade_of(mark / max(post.rationale)), MARKED) for mark in post.rationale]
    marked = zip(view.words, tints, strict=True)
    return templates(ASSETS).get_template("rationale.html").render(marked=marked, after_words=view.after_words)


def _earlier_view(post: StoredPost, changes: Changes | None) -> str | None:
    if changes is None or post.id not in changes.first_ids:
        return None
    explanations = changes.first.post(changes.first_ids[post.id]).explanations
    explanation = explanations.get(changes.method or "") or next(iter(explanations.values()), None)
    return view_html(explanation.view()) if explanation else None
