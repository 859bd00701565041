"""What a user may say about how a model is run, and what its outputs mean, in any interface."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from idg_lightning.backends.prompt import Messages, Prompt
from idg_lightning.choices import POOLINGS, SIDES
from idg_lightning.classes import DataClasses, Head, HeadOptions, head_of_config, make_head
from idg_lightning.errors import UserError, require_choice, require_count


@dataclass(frozen=True)
class ModelOptions:
    labels: Sequence[str] | None = None
    activation: str | None = None
    threshold: float | None = None
    positive_output: str | None = None

    prompt: str | Messages | None = None
    answers: Mapping[str, str] | None = None
    chat: bool = True

    windows: bool | str = False
    fixed: str | None = None
    max_length: int | None = None

    precision: str | int = "auto"
    device: Any = None
    token_budget: int | None = None

    def __post_init__(self) -> None:
        """So that a mistake shows before the model loads."""
        self.head_options()
        self.make_prompt()
        if not isinstance(self.windows, bool):
            require_choice("windows", self.windows, (True, False, *POOLINGS))
        if self.fixed is not None:
            require_choice("fixed", self.fixed, SIDES)
        for name in ("max_length", "token_budget"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))

    def head_options(self) -> HeadOptions:
        return HeadOptions(self.labels, self.activation, self.threshold, self.positive_output)

    def make_prompt(self) -> Prompt | None:
        if self.prompt is None and self.answers is None:
            return None
        if self.prompt is None:
            raise UserError("There are answers, but no prompt. Give one with {text} in it.")
        if self.activation not in (None, "softmax"):
            raise UserError("A prompt's answers exclude each other, so their activation is a softmax. Leave it out.")
        return Prompt(self.prompt, self.answers or {}, self.chat)

    def make_head(self, config: Any, data: DataClasses) -> Head:
        if self.answers is None:
            return head_of_config(config, self.head_options(), data)
        return make_head(list(self.answers), "softmax", self.head_options(), data)
