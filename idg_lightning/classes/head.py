"""What a model's logits mean: its classes, their probabilities, and what it decides."""

from __future__ import annotations  # so that inspect.signature needs no TYPE_CHECKING import

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log
from numbers import Integral
from typing import TYPE_CHECKING

from idg_lightning.classes.names import find_name
from idg_lightning.errors import UserError

if TYPE_CHECKING:
    from torch import Tensor

NO_OUTPUT = -1
"""The column of a class that a sigmoid head has no output for. It holds when none of the data's other classes does."""
SIGMOID_THRESHOLD = 0.5
SMALLEST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Head:
    """The classes that a model speaks of. A data set's classes come first and in its order, so that indices agree."""

    labels: tuple[str, ...]
    columns: tuple[int, ...]
    """The model's output for each class, or `NO_OUTPUT`."""
    activation: str
    """One of `choices.ACTIVATIONS`. With `none`, the outputs are scores in their own units, and nothing is decided."""
    labelled: tuple[int, ...] = ()
    """The classes that the data has labels for."""
    positive: int | None = None
    """The class that precision, recall and F1 speak of, and that a softmax's threshold is for."""
    threshold: float | None = None
    outputs: tuple[str, ...] = ()
    """The model's own name for each output."""
    data_names: tuple[str, ...] = ()
    """The data's own name for each of the first classes."""

    @property
    def sigmoid(self) -> bool:
        return self.activation == "sigmoid"

    @property
    def softmax(self) -> bool:
        return self.activation == "softmax"

    @property
    def regression(self) -> bool:
        return self.activation == "none"

    def index(self, label: str | int) -> int:
        """The class of this name, in any letter case, or of this index among the model's outputs."""
        if isinstance(label, Integral) and 0 <= int(label) < len(self.outputs):
            if find_name(label, self.outputs) not in (None, label):
                raise UserError(f"{label} is both a class's name and another's index. Give the name as a string.")
            return self.columns.index(int(label))
        if (index := find_name(label, self.labels)) is not None:
            return index
        numbers = [str(column) for column in range(len(self.outputs))]
        for spellings in (self.outputs, numbers):
            if (column := find_name(label, spellings)) is not None:
                return self.columns.index(column)
        raise UserError(f"The model has no class {label!r}. Its classes are: {', '.join(self.labels)}.")

    # Labels and decisions

    @property
    def scored(self) -> tuple[int, ...]:
        """The classes that the data has labels for; all, if it has none."""
        return self.labelled or tuple(range(len(self.labels)))

    def truth(self, label: int | None, flags: Mapping[str, bool] | None) -> dict[int, bool]:
        """Whether a post is of each class, for the classes of which that is known."""
        if label is not None and self.labelled:
            return {index: index == label for index in self.labelled}
        known = {}
        for name, value in (flags or {}).items():
            if (index := find_name(name, self.labels)) is not None and index in self.labelled:
                known[index] = value
        return known

    def decide(self, probabilities: Sequence[float]) -> list[int]:
        """The classes decided for, most probable first: one for a softmax; none, one or more for sigmoids."""
        if self.regression:
            return []
        ranked = sorted(range(len(self.labels)), key=lambda index: -probabilities[index])
        if self.threshold is None:
            return ranked[:1]
        if not self.sigmoid:
            assert self.positive is not None
            return [self.positive if probabilities[self.positive] >= self.threshold else 1 - self.positive]
        with_output = [index for index in ranked if self.columns[index] != NO_OUTPUT]
        decided = [index for index in with_output if probabilities[index] >= self.threshold]
        if NO_OUTPUT in self.columns and not set(decided) & set(self.labelled):
            decided.append(self.columns.index(NO_OUTPUT))
        return decided

    def margin(self, probabilities: Sequence[float], target: int) -> float:
        """In log-odds, how far `target` is from the border of being decided for: positive if it is."""
        own = probabilities[target]
        if self.threshold is None:
            rival = max(one for index, one in enumerate(probabilities) if index != target)
            return _log(own) - _log(rival)
        has_threshold = self.columns[target] != NO_OUTPUT if self.sigmoid else target == self.positive
        border = self.threshold if has_threshold else 1 - self.threshold
        return _log(own) - _log(1 - own) - _log(border) + _log(1 - border)

    def predicted(self, probabilities: Sequence[float]) -> list[str]:
        """The names of the model's outputs that are decided for."""
        return [self.labels[index] for index in self.decide(probabilities) if self.columns[index] != NO_OUTPUT]

    def default_target(self, probabilities: Sequence[float]) -> int:
        """The class that is explained unasked: the one decided for, or else the most probable, among those scored."""
        decided = self.decide(probabilities)
        if self.regression:
            return 0
        if self.softmax:
            return decided[0]
        candidates = [index for index in decided if index in self.scored] or self.scored
        return max(candidates, key=lambda index: probabilities[index])

    def opposite(self, index: int) -> int | None:
        """The class whose probability is 1 less this one's, if there is one."""
        pair: Sequence[int] = ()
        if self.softmax or NO_OUTPUT in self.columns:
            pair = range(len(self.labels)) if self.softmax else self.scored
        return next(other for other in pair if other != index) if len(pair) == 2 and index in pair else None

    def describe_decisions(self) -> str:
        if self.regression:
            return "a score, in the model's own units"
        if self.threshold is None:
            return "the most probable class"
        subject = "each class" if self.sigmoid or self.positive is None else self.labels[self.positive]
        return f"{subject} from p = {self.threshold:g}"

    def describe_renaming(self) -> list[str]:
        """A sentence for each output that stands for a class of another name."""
        return [
            f"The model's output {self.outputs[column]!r} is read as the data's class {label!r}."
            for label, column in zip(self.labels, self.columns, strict=True)
            if column != NO_OUTPUT and label != self.outputs[column] and not self.regression
        ]

    # Logits

    def logits(self, raw: Tensor) -> Tensor:
        """The model's outputs (rows, outputs) in the order of the classes (rows, classes)."""
        logits = raw[:, list(self.columns)]
        if NO_OUTPUT in self.columns:
            others = [index for index in self.labelled if self.columns[index] != NO_OUTPUT]
            logits[:, self.columns.index(NO_OUTPUT)] = -logits[:, others].amax(1)  # 1 - sigmoid(z) = sigmoid(-z)
        return logits

    def probabilities(self, logits: Tensor) -> Tensor:
        """For a regression head, its scores as they are."""
        if self.regression:
            return logits
        return logits.sigmoid() if self.sigmoid else logits.softmax(-1)

    def output(self, logits: Tensor, targets: Tensor, kind: str) -> Tensor:
        """The explained output (rows,) of each row's target class; `kind` is one of `choices.OUTPUTS`."""
        targets = targets.expand(len(logits))[:, None]
        if kind == "probability":
            return self.probabilities(logits).gather(1, targets)[:, 0]
        own = logits.gather(1, targets)[:, 0]
        if kind == "logit" or not self.softmax:
            return own
        others = logits.scatter(1, targets, float("-inf"))
        return own - others.logsumexp(1)


def _log(probability: float) -> float:
    return log(max(probability, SMALLEST_PROBABILITY))
