"""Matching a model's outputs to a data set's classes: by name, and never by a guess that could invert a result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from idg_lightning.choices import ACTIVATIONS
from idg_lightning.classes.data import DataClasses
from idg_lightning.classes.head import NO_OUTPUT, SIGMOID_THRESHOLD, Head
from idg_lightning.classes.names import (
    NO_CODES,
    YES_CODES,
    are_unnamed,
    find_name,
    is_code,
    may_mean_absence,
    sounds_harmful,
    sounds_harmless,
)
from idg_lightning.errors import UserError, require_choice


class ClassMismatch(UserError):
    """A data set's labels cannot be read as the model's classes without being told more."""


@dataclass(frozen=True)
class HeadOptions:
    """What a user may say about a model's outputs, in any interface."""

    labels: Sequence[str] | None = None
    """A new name for each output."""
    activation: str | None = None
    threshold: float | None = None
    positive_output: str | None = None
    """The output of a multi-label head that stands for the positive class of two-class data."""

    def __post_init__(self) -> None:
        if self.activation is not None:
            require_choice("activation", self.activation, ACTIVATIONS)
        if self.threshold is not None and not (isinstance(self.threshold, Real) and 0 < self.threshold < 1):
            raise UserError(f"threshold={self.threshold} is not valid. Give a probability between 0 and 1.")


def head_of_config(config: Any, options: HeadOptions | None = None, data: DataClasses | None = None) -> Head:
    """By a transformers pipeline's rule: nothing for regression, a sigmoid for one output or multi-label."""
    asks_for_sigmoid = config.problem_type is None and getattr(config, "function_to_apply", None) == "sigmoid"
    activation = "softmax"
    if config.problem_type == "regression":
        activation = "none"
    elif config.num_labels == 1 or config.problem_type == "multi_label_classification" or asks_for_sigmoid:
        activation = "sigmoid"
    outputs = [config.id2label[column] for column in range(config.num_labels)]
    return make_head(outputs, activation, options or HeadOptions(), data or DataClasses())


def make_head(outputs: Sequence[str], activation: str, options: HeadOptions, data: DataClasses) -> Head:
    """`outputs` and `activation` are what the model says of itself, which `options` may overrule."""
    own = _own_head(outputs, options.activation or activation, options)
    if own.regression:
        return _scoring(own, options)
    if not data.names:
        head = _with_flags(own, data)
    elif own.sigmoid:
        data = _with_both_sides(data, own.outputs)
        head = _with_classes(own, data, _sigmoid_columns(own, data, options.positive_output))
    else:
        head = _with_classes(own, data, _softmax_columns(own.outputs, data))
    head = replace(head, positive=_positive(head, data))
    return replace(head, threshold=_threshold(head, data, options.threshold))


def rematch(head: Head, data: DataClasses, positive_output: str | None = None) -> Head:
    """A head that was made without data, with the same outputs and decisions, and a data set's classes first."""
    if head.positive is not None and head.softmax and data.positive is None:
        by_number = str(head.columns[head.positive])
        data = data.with_positive(by_number if by_number in data.names else head.labels[head.positive])
    options = HeadOptions(threshold=head.threshold, positive_output=positive_output)
    return make_head(head.outputs, head.activation, options, data)


def _own_head(outputs: Sequence[str], activation: str, options: HeadOptions) -> Head:
    if options.labels and len(options.labels) != len(outputs):
        raise UserError(f"There are {len(options.labels)} labels for {len(outputs)} outputs. Name each one.")
    names = tuple(map(str, options.labels or outputs))
    if len(set(names)) < len(names):
        raise UserError(f"Two of the model's outputs have one name ({', '.join(names)}). Give each its own label.")
    if len(names) == 1 and activation == "softmax":
        raise UserError("A softmax over one output is always 1. Use the activation sigmoid.")
    if options.positive_output is not None and activation == "softmax":
        raise UserError(
            "model.positive and --positive-output choose among the outputs of a multi-label head, and this one is a "
            "softmax. Name the positive class with data.positive or --positive, or set the activation sigmoid."
        )
    return Head(names, tuple(range(len(names))), activation, outputs=names)


def _scoring(own: Head, options: HeadOptions) -> Head:
    """A regression head has no classes, so labels have nothing to be matched to."""
    if options.threshold is not None:
        raise UserError(
            "A regression head decides nothing, and takes no threshold. For a logit, set the activation sigmoid."
        )
    return replace(own, labels=("score",)) if len(own.outputs) == 1 and are_unnamed(own.outputs) else own


# Which output each of the data's classes is


def _softmax_columns(outputs: Sequence[str], data: DataClasses) -> list[int]:
    by_name = [find_name(name, outputs) for name in data.names]
    if None not in by_name:
        return [column for column in by_name if column is not None]
    columns = list(range(len(outputs)))
    if set(data.names) <= set(map(str, columns)):
        return [int(name) for name in data.names]
    if are_unnamed(outputs) and data.stated_order and len(data.names) == len(outputs):
        return columns
    raise _other_names(outputs, data)


def _sigmoid_columns(own: Head, data: DataClasses, positive_output: str | None) -> list[int]:
    """One class may have no output: it stands for none of the others."""
    if positive_output is not None:
        return _yes_or_no(own.outputs, own.index(positive_output), data)
    by_name = [find_name(name, own.outputs) for name in data.names]
    unmatched = [name for name, column in zip(data.names, by_name, strict=True) if column is None]
    # Beside several outputs, another name may as well be a class that the model lacks, or a misspelt one.
    if len(unmatched) <= 1 and len(unmatched) < len(by_name) and all(map(may_mean_absence, unmatched)):
        return [NO_OUTPUT if column is None else column for column in by_name]
    if len(own.outputs) == 1:
        return _yes_or_no(own.outputs, 0, data)
    if len(data.names) == 2:
        raise ClassMismatch(
            f"It is not clear which of the model's outputs ({', '.join(own.outputs)}) the labels "
            f"{' and '.join(data.names)} speak of. Name it: model.positive, --positive-output or positive_output=."
        )
    raise _other_names(own.outputs, data)


def _yes_or_no(outputs: Sequence[str], column: int, data: DataClasses) -> list[int]:
    if len(data.names) != 2:
        raise ClassMismatch(f"One sigmoid answers yes or no, and the labels are {', '.join(data.names)}. Give two.")
    yes = _class_meant_by(outputs[column], data)
    return [column if name == yes else NO_OUTPUT for name in data.names]


def _class_meant_by(output: str, data: DataClasses) -> str:
    """Which of two classes a high sigmoid means. Rarity is no guide: toxic posts are the most in many data sets."""
    if (index := find_name(output, data.names)) is not None:
        return data.names[index]
    signs = {name for name in data.names if name == data.positive}
    harmless = [name for name in data.names if may_mean_absence(name)]
    if len(harmless) == 1:
        (harmful,) = set(data.names) - set(harmless)
        if sounds_harmless(output) and not is_code(harmless[0]):
            signs.add(harmless[0])
        elif sounds_harmful(output) or (are_unnamed([output]) and not signs):
            signs.add(harmful)
    if not signs and data.stated_order:
        signs.add(data.names[1])
    if len(signs) == 1:
        return signs.pop()
    cure = (
        "Rename the output with model.labels or --model-labels"
        if signs
        else "Name it: data.positive, --positive or positive="
    )
    raise ClassMismatch(
        f"It is not clear whether the model's output {output!r} means {' or '.join(data.names)}. {cure}."
    )


def _with_both_sides(data: DataClasses, outputs: Sequence[str]) -> DataClasses:
    """Labels that are all yes, or all no, imply the other class."""
    if len(data.names) != 1 or find_name(data.names[0], outputs) is not None:
        return data
    (name,) = data.names
    if name.casefold() in YES_CODES:
        return replace(data, names=(name, NO_CODES[0]), positive=name)
    if may_mean_absence(name):
        return replace(data, names=(name, YES_CODES[0]), positive=YES_CODES[0])
    return data


def _other_names(outputs: Sequence[str], data: DataClasses) -> ClassMismatch:
    return ClassMismatch(
        f"The data's classes ({', '.join(data.names)}) are not the model's ({', '.join(outputs)}). Give the data's "
        "name for each of the model's outputs, in order: model.labels=[...], --model-labels, or labels=[...]."
    )


# The matched head


def _with_classes(own: Head, data: DataClasses, data_columns: list[int]) -> Head:
    other_columns = [column for column in own.columns if column not in data_columns]
    labels = []
    for name, column in zip(data.names, data_columns, strict=True):
        # The data's name is used, unless it says nothing or is an output's already.
        if not is_code(name) and find_name(name, own.outputs) is None:
            labels.append(name)
        elif column == NO_OUTPUT:
            labels.append(f"not {own.outputs[max(data_columns)]}")
        else:
            labels.append(own.outputs[column])
    labels += [own.outputs[column] for column in other_columns]
    # A softmax's classes exclude each other, so a label rules out those that the data lacks too.
    labelled = range(len(data_columns) if own.sigmoid else len(labels))
    columns = (*data_columns, *other_columns)
    return replace(own, labels=tuple(labels), columns=columns, labelled=tuple(labelled), data_names=data.names)


def _with_flags(own: Head, data: DataClasses) -> Head:
    for name in data.shares:
        if find_name(name, own.outputs) is not None:
            raise ClassMismatch(
                f"The column {name!r} is named like one of the model's classes, but holds shares. "
                "Turn them into 0 and 1 at a threshold of your choice, or rename the column."
            )
    labelled = [index for index, name in enumerate(own.labels) if find_name(name, data.flags) is not None]
    return replace(own, labelled=tuple(labelled))


def _positive(head: Head, data: DataClasses) -> int | None:
    """By the user's choice, then a stated order of two, then the model's own order."""
    if data.positive is not None:
        return data.names.index(data.positive) if data.positive in data.names else head.index(data.positive)
    if data.stated_order and len(data.names) == len(head.scored) == 2:
        return 1
    with_output = [index for index in head.scored if head.columns[index] != NO_OUTPUT]
    if len(with_output) == 1:
        return with_output[0]
    if len(head.labels) != 2 or head.sigmoid:
        return None
    first, second = (head.columns.index(column) for column in (0, 1))
    # Libraries sort their classes, which puts normal after hate.
    only_sorted = sounds_harmless(head.labels[second]) and not sounds_harmless(head.labels[first])
    return first if only_sorted else second


def _threshold(head: Head, data: DataClasses, threshold: float | None) -> float | None:
    if head.sigmoid:
        return threshold or SIGMOID_THRESHOLD
    if threshold is None:
        return None
    if len(head.labels) != 2 or head.positive is None:
        raise UserError(
            f"A softmax over {len(head.labels)} classes decides for the most probable, and takes no threshold. "
            "Leave it out, or set the activation sigmoid if the model is multi-label."
        )
    if data.positive is None and sounds_harmless(head.labels[head.positive]):
        raise UserError(
            f"The threshold would be for {head.labels[head.positive]!r}, the second class. "
            "Name the class that it is for: positive=, --positive or data.positive."
        )
    return threshold
