"""What a method is asked to explain."""

from dataclasses import dataclass, field
from typing import Any

from idg_lightning.backends.encoding import Encoded


@dataclass(eq=False)
class Case:
    """One text, the class to explain, and the work on them that methods share."""

    encoded: Encoded
    target: int
    id: str | None = None
    budget_share: float = 1.0
    """Of a method's budget of passes. A window has less than all, since its neighbours run a part of it again."""
    paths: dict[Any, Any] = field(default_factory=dict)
    """By route, the `Paths` that hold its nodes so far, and its index in them."""
    relevance: dict[str, Any] = field(default_factory=dict)
    """By output."""
    masked_logits: dict[str, dict[bytes, bytes]] = field(default_factory=dict)
    """By removal and mask, as the bytes of a float64 row."""

    def afresh(self) -> Case:
        """Without the work so far."""
        return Case(self.encoded, self.target, self.id, self.budget_share)
