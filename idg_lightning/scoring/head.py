"""What a model's logits mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import torch

from idg_lightning.errors import UserError


@dataclass(frozen=True)
class Head:
    labels: tuple[str, ...]
    sigmoid: bool
    columns: tuple[int, ...]
    """The model's output for each label. -1 stands for a constant 0, the other side of a sigmoid."""

    @classmethod
    def of(cls, config: Any) -> "Head":
        if config.problem_type == "regression":
            raise UserError(
                "The model's config says problem_type=regression, so its output is no probability. "
                "If it is a logit, set problem_type to multi_label_classification."
            )
        columns = tuple(range(config.num_labels))
        sigmoid = config.num_labels == 1 or config.problem_type == "multi_label_classification"
        return cls(tuple(str(config.id2label[column]) for column in columns), sigmoid, columns)

    def index(self, label: str | int) -> int:
        if isinstance(label, Integral) and 0 <= int(label) < len(self.labels):
            return int(label)
        for spellings in (self.labels, [name.casefold() for name in self.labels], map(str, range(len(self.labels)))):
            for index, spelling in enumerate(spellings):
                if spelling in (str(label), str(label).casefold()):
                    return index
        raise UserError(f"The model has no class {label!r}. Its classes are: {', '.join(self.labels)}.")

    def matching(self, classes: Sequence[str], names: Sequence[str] | None, positive: str | None) -> "Head":
        """This head with a data set's `classes` first and in their order, so that label indices agree."""
        if names and len(names) != len(self.labels):
            raise UserError(f"model.labels has {len(names)} names for {len(self.labels)} outputs. Name each one.")
        head = replace(self, labels=tuple(map(str, names))) if names else self
        if not classes:
            return head
        if head.sigmoid:
            return head._yes_or_no(classes, positive)
        unnamed = all(label.startswith("LABEL_") for label in head.labels)
        if unnamed and len(classes) == len(head.labels) and not any(map(str.isdigit, classes)):
            raise UserError(f"The model's classes have no names. Set model.labels=[{','.join(classes)}] in its order.")
        try:
            first = [head.index(name) for name in classes]
        except UserError as error:
            raise UserError(f"{error} Rename them, in that order, to the data's: model.labels=[...].") from error
        order = tuple(dict.fromkeys([*first, *head.columns]))
        return Head(tuple(head.labels[column] for column in order), False, order)

    def _yes_or_no(self, classes: Sequence[str], positive: str | None) -> "Head":
        if len(classes) != 2:
            raise UserError(f"A sigmoid head answers yes or no, but the data has {len(classes)} classes. Give two.")
        known = [label for label in self.labels if label.casefold() == classes[1].casefold()]
        if positive is None and not known and len(self.labels) > 1:
            raise UserError(f"Set model.positive to the output that means {classes[1]}: {', '.join(self.labels)}.")
        column = self.index(positive if positive is not None else known[0] if known else 0)
        return Head(tuple(classes), False, (-1, column))

    def logits(self, raw: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.pad(raw.float(), (0, 1))[:, list(self.columns)]

    def probabilities(self, logits: torch.Tensor) -> torch.Tensor:
        return logits.sigmoid() if self.sigmoid else logits.softmax(-1)

    def output(self, logits: torch.Tensor, targets: torch.Tensor, kind: str) -> torch.Tensor:
        """The explained output of each row's target class."""
        targets = targets.expand(len(logits))[:, None]
        own = (self.probabilities(logits) if kind == "probability" else logits).gather(1, targets)[:, 0]
        if kind == "log_odds" and not self.sigmoid:
            return own - logits.scatter(1, targets, -torch.inf).logsumexp(1)
        return own
