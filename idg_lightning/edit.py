"""What the search for a flip finds."""

from dataclasses import asdict, dataclass

from idg_lightning.formats import Record
from idg_lightning.text.words import Span


@dataclass(frozen=True)
class Edit:
    """A deletion after which the model decides otherwise on the class `label`."""

    removed: list[str]
    offsets: list[Span]
    """Each removed word's characters in the original text."""
    text: str | tuple[str, ...]
    """What is left; a tuple for a pair."""
    label: str
    probability: float
    """The model's own, of `label` on what is left."""
    predicted: list[str]

    def to_dict(self) -> Record:
        return asdict(self)

    @classmethod
    def from_dict(cls, record: Record) -> Edit:
        text = record["text"] if isinstance(record["text"], str) else tuple(record["text"])
        offsets = [(start, end) for start, end in record["offsets"]]
        return cls(record["removed"], offsets, text, record["label"], record["probability"], record["predicted"])
