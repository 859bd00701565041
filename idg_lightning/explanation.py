"""The one result type."""

from __future__ import annotations  # so that inspect.signature needs no TYPE_CHECKING import

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from idg_lightning.draw import summary
from idg_lightning.draw.colours import FULL_COLOUR
from idg_lightning.draw.view import View
from idg_lightning.edit import Edit
from idg_lightning.errors import UserError, require_count
from idg_lightning.formats import Record, read_json, write_json
from idg_lightning.highlights import find_highlights
from idg_lightning.text.literal import literal
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span, Text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

OPTIONAL_FIELDS = (
    "predicted",
    "output",
    "answer_share",
    "second_start",
    "unseen_in_first",
    "n_windows",
    "unknown_words",
    "decided_by_absence",
)
"""Those that are saved only where they apply."""
MOST_SHOWN = 20
LEAST_CLEAR_PUSH = 0.1
"""Of the push that gets full colour. Less is no highlight for a class that the model did not decide for."""


class Phrase(NamedTuple):
    """A tree node over the words `start:end`. `value` is its weight; `score` is that with its direction."""

    start: int
    end: int
    text: str
    value: float
    score: float
    interaction: float | None = None
    """What the phrase adds beyond its parts, from the `interaction` method."""
    push: float | None = None
    """From IDG, whose scores are shares: the phrase's net push on the explained output, in that output's units."""
    offsets: Span = (0, 0)
    """Its characters in the text."""
    estimated: bool = False
    """From `interaction`: whether the budget ran out before the phrase was measured."""


@dataclass(frozen=True, repr=False)
class Explanation:
    """What moves a model toward the class `label` on `text`. A positive score speaks for that class."""

    text: str
    words: list[str]
    offsets: list[Span]
    """Each word's characters in `text`."""
    n_seen: int
    """The model read `words[:n_seen]`. The rest are past its length limit, score 0 and are in no phrase."""
    label: str
    probability: float | None
    """None for a regression head, which has an `output`."""
    word_scores: list[float]
    phrases: list[Phrase]
    """Every tree node, words too, with the root first and parents before children."""
    method: str
    settings: dict[str, Any] = field(default_factory=dict)
    converged: bool = True
    error: float | None = None
    """For a path integral, the estimated relative L1 error of `word_scores`."""
    model_calls: int | None = None
    id: str | None = None
    predicted: list[str] | None = None
    """The classes that the model decides for, which need not hold `label`. None in a file that does not say."""
    output: float | None = None
    """A regression head's score."""
    answer_share: float | None = None
    """The share of a prompted model's probability that fell on the answers. A low one means it is not answering."""
    second_start: int | None = None
    """For a pair, the character of `text` at which the second text starts. A line break joins the two."""
    unseen_in_first: int | None = None
    """How many words at the end of a pair's first text were cut. They score 0."""
    n_windows: int | None = None
    """How many windows a long text was read in."""
    unknown_words: list[int] | None = None
    """The places of the words that the model reads as its unknown token, wholly or in part."""
    decided_by_absence: bool | None = None
    """Whether `label` is a class that a sigmoid head has no output for, and holds since none of the others does."""
    flip: Edit | None = None
    """The deletion that changes the decision, if one was searched for and found."""
    flip_searched: bool = False

    def with_flip(self, edit: Edit | None) -> Explanation:
        return replace(self, flip=edit, flip_searched=True)

    @property
    def is_cut(self) -> bool:
        return self.n_seen < len(self.words) or bool(self.unseen_in_first)

    @cached_property
    def tree(self) -> Tree:
        return Tree.over(self.n_seen, ((phrase.start, phrase.end) for phrase in self.phrases))

    @property
    def word_pushes(self) -> list[float]:
        """`word_scores` in the output's units, which for IDG they are not."""
        pushes = [self.phrases[leaf].push for leaf in self.tree.leaves]
        return [score if push is None else push for score, push in zip_longest(self.word_scores, pushes)]

    def highlights(self, limit: int = 5) -> list[Phrase]:
        """The few disjoint runs of words that speak most for `label`, strongest first. They need not be tree nodes.

        Each one's `score` and `push` are the sum of its words' pushes.
        """
        require_count("limit", limit)
        text = Text(self.text, tuple(self.offsets), self.second_start)
        pushes = self.word_pushes
        least = 0.0
        if self.predicted is not None and self.label not in self.predicted:
            least = self._least_clear_push
        phrases = []
        for start, end in find_highlights(text, pushes, least)[:limit]:
            push = sum(pushes[start:end])
            offsets = text.characters(start, end)
            phrases.append(Phrase(start, end, text.phrase(start, end), push, push, push=push, offsets=offsets))
        return phrases

    @property
    def _least_clear_push(self) -> float:
        return LEAST_CLEAR_PUSH * FULL_COLOUR.get(self.unit or "", 0)

    @property
    def unit(self) -> str | None:
        """What the pushes are changes of. IDG's scores are shares, so without its pushes there is no unit."""
        in_units = self.phrases[0].push is not None or self.settings.get("class") != "IDG"
        return self.settings.get("output") if in_units else None

    # Saving

    def to_dict(self) -> Record:
        record = {item.name: getattr(self, item.name) for item in fields(self)}
        record["phrases"] = [_phrase_record(phrase) for phrase in self.phrases]
        for name in OPTIONAL_FIELDS:
            if record[name] is None:
                del record[name]
        del record["flip"]
        if record.pop("flip_searched"):
            record["flip"] = self.flip and self.flip.to_dict()
        return {"id": self.id, **record}

    @classmethod
    def from_dict(cls, record: Record) -> Explanation:
        try:
            known = {item.name: record[item.name] for item in fields(cls) if item.name in record}
            known["offsets"] = [tuple(span) for span in record["offsets"]]
            text = Text(record["text"], tuple(known["offsets"]))
            phrases = [Phrase(**phrase) for phrase in record["phrases"]]
            known["phrases"] = [one._replace(offsets=text.characters(one.start, one.end)) for one in phrases]
            known["flip"] = Edit.from_dict(record["flip"]) if record.get("flip") else None
            return cls(**known, flip_searched="flip" in record)
        except (IndexError, KeyError, TypeError) as error:
            raise UserError(f"This is not a whole explanation ({error}). Give one that we saved.") from error

    def save(self, path: str | Path) -> None:
        write_json(Path(path), self.to_dict())

    @classmethod
    def load(cls, path: str | Path) -> Explanation:
        return cls.from_dict(read_json(Path(path)))

    # Showing

    def summary(self) -> str:
        """What was decided, which phrase carries it, and what would flip it if that was searched for."""
        if self.probability is None:
            sentences = [f"The model gives {self.label} = {self.output:.4g}."]
        else:
            decided = [self.label, *(self.predicted or [])] if self.decided_by_absence else self.predicted
            sentences = [summary.decision(self.label, self.probability, decided)]
        highlights = self.highlights()
        are_weak = all(phrase.score < self._least_clear_push for phrase in highlights)
        phrases = [phrase.text for phrase in highlights]
        sentences.append(summary.carriers(phrases, self.label, self.probability is None, are_weak))
        if self.flip_searched:
            sentences.append(summary.flip(self.flip))
        return " ".join(sentences)

    def view(self) -> View:
        """What the pictures show: pushes in the model's own units, where the method has them."""
        root = self.phrases[0]
        return View(
            text=Text(self.text, tuple(self.offsets), self.second_start),
            tree=self.tree,
            label=self.label,
            summary=self.summary(),
            source=self._source(),
            word_pushes=self.word_pushes,
            highlights=[(phrase.start, phrase.end) for phrase in self.highlights()],
            pushes=[phrase.score if phrase.push is None else phrase.push for phrase in self.phrases],
            output=self.unit,
            has_phrases=self.settings.get("parser") != "flat",
            are_sums=root.push is not None or not self.settings.get("hierarchical"),
            interactions=None if root.interaction is None else [phrase.interaction or 0 for phrase in self.phrases],
            values=None if root.push is None else [phrase.value for phrase in self.phrases],
            unseen_in_first=self.unseen_in_first or 0,
            unknown_words=self.unknown_words or (),
            estimated=frozenset(node for node, phrase in enumerate(self.phrases) if phrase.estimated),
        )

    def plot(self, form: str = "auto", ax: Axes | None = None) -> Figure:
        """The shaded `text`, or the depth-balanced `tree`; by default the tree if it fits across a page.

        With `ax`, it is drawn there, scaled down if it must be.
        """
        from idg_lightning.draw.figure import draw

        return draw(self.view(), form, ax)

    def to_html(self) -> str:
        """A self-contained page."""
        from idg_lightning.draw.html import page

        return page(self.view())

    def _repr_html_(self) -> str:
        from idg_lightning.draw.html import fragment

        return fragment([self.view()])

    def __repr__(self) -> str:
        if self.probability is None:
            outcome = f"{self.label} = {self.output:.4g}"
        else:
            outcome = f"{self.label}, p = {self.probability:.3f}"
            if self.predicted not in (None, [self.label]):
                outcome += f" · predicted: {', '.join(self.predicted or ['none'])}"
        return f"Explanation({self.text[:60]!r}: {literal(outcome)} · {literal(self._source())})"

    def _source(self) -> str:
        parts = [self.method]
        if not self.converged:
            parts.append("not converged" + (f" (error about {self.error:.1%})" if self.error else ""))
        if self.answer_share is not None:
            parts.append(f"{self.answer_share:.0%} on the answers")
        if self.n_windows:
            parts.append(f"{self.settings['windows']} of {self.n_windows} windows")
        return " · ".join(parts)


class Explanations(list[Explanation]):
    """A list that shows its first explanations in a notebook. So do its slices."""

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return Explanations(item) if isinstance(index, slice) else item

    def _repr_html_(self) -> str:
        from idg_lightning.draw.html import fragment

        note = f"The first {MOST_SHOWN} of {len(self):,}. Slice the list for others." if len(self) > MOST_SHOWN else ""
        return fragment([explanation.view() for explanation in self[:MOST_SHOWN]], note)


def _phrase_record(phrase: Phrase) -> Record:
    """With what applies to it. Its offsets follow from the words'."""
    record = phrase._asdict() | {"offsets": None, "estimated": phrase.estimated or None}
    return {name: value for name, value in record.items() if value is not None}
