"""The one result type."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from idg_lightning.storage.files import Record, read_json, write_json
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Phrase(NamedTuple):
    """A tree node over the words `start:end`. `value` is its weight; `score` is that with its direction."""

    start: int
    end: int
    text: str
    value: float
    score: float
    interaction: float | None = None
    """What the phrase adds beyond its parts, from the `interaction` method."""


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why a model gives `text` the class `label`. A positive score speaks for that class."""

    text: str
    words: list[str]
    offsets: list[Span]
    """Each word's characters in `text`."""
    n_seen: int
    """The model read `words[:n_seen]`. The rest are past its length limit, score 0 and are in no phrase."""
    label: str
    probability: float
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

    @cached_property
    def tree(self) -> Tree:
        return Tree.over(self.n_seen, ((phrase.start, phrase.end) for phrase in self.phrases))

    def to_dict(self) -> Record:
        record = {item.name: getattr(self, item.name) for item in fields(self)}
        phrases = [{k: v for k, v in phrase._asdict().items() if v is not None} for phrase in self.phrases]
        return {"id": self.id, **record, "phrases": phrases}

    @classmethod
    def from_dict(cls, record: Record) -> "Explanation":
        known = {item.name: record[item.name] for item in fields(cls)}
        known["offsets"] = [tuple(span) for span in record["offsets"]]
        known["phrases"] = [Phrase(**phrase) for phrase in record["phrases"]]
        return cls(**known)

    def save(self, path: str | Path) -> None:
        write_json(Path(path), self.to_dict())

    @classmethod
    def load(cls, path: str | Path) -> "Explanation":
        return cls.from_dict(read_json(Path(path)))

    def plot(self) -> "Figure":
        """The depth-balanced, signed tree."""
        from idg_lightning.report.tree_figure import draw_tree

        return draw_tree(self)

    def to_html(self) -> str:
        """A self-contained page."""
        from idg_lightning.report.html import explanation_page

        return explanation_page(self)

    def _repr_html_(self) -> str:
        from idg_lightning.report.html import explanation_fragment

        return explanation_fragment(self)

    def __repr__(self) -> str:
        return f"Explanation({self.method}, {self.text[:60]!r}, {self.label!r}, probability={self.probability:.3f})"
