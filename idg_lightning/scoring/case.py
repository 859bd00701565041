"""What a method is asked to explain."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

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
    """The nodes of each path integral so far, by its settings."""
    relevance: dict[str, Any] = field(default_factory=dict)
    """By output."""
    masked_logits: dict[str, dict[bytes, np.ndarray]] = field(default_factory=dict)
    """By removal and mask."""
