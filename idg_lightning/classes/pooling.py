"""One decision for a long text, from the logits of its windows."""

from __future__ import annotations  # so that inspect.signature needs no TYPE_CHECKING import

from typing import TYPE_CHECKING

from idg_lightning.classes.head import Head
from idg_lightning.classes.names import sounds_harmful, sounds_harmless
from idg_lightning.errors import UserError

if TYPE_CHECKING:
    from torch import Tensor


def choose_pooling(head: Head, windows: bool | str) -> str:
    """By default `max` for a model that looks for something, as a mean would hide one insult in a long text."""
    if windows is True:
        return "max" if head.sigmoid or (head.softmax and _harmful_columns(head)) else "mean"
    if windows == "max" and head.softmax and not _alarming_columns(head):
        raise UserError("windows=max keeps the window that speaks most for the positive class. Name that class.")
    return str(windows)


def pool(head: Head, outputs: Tensor, pooling: str) -> Tensor:
    """From the model's outputs (windows, rows, outputs) to (rows, outputs).

    A softmax's logits mean something only together, so its `max` is the whole row of the most alarming window.
    """
    if pooling == "mean":
        return outputs.mean(0)
    if not head.softmax:
        return outputs.amax(0)
    alarm = outputs.log_softmax(2)[:, :, _alarming_columns(head)].logsumexp(2)  # (windows, rows)
    return outputs[alarm.argmax(0), range(outputs.shape[1])]


def _harmful_columns(head: Head) -> list[int]:
    """Those whose names say so, or that stand beside a harmless one. None if that would be all."""
    has_harmless = any(map(sounds_harmless, head.labels))
    columns = []
    for label, column in zip(head.labels, head.columns, strict=True):
        if sounds_harmful(label) or (has_harmless and not sounds_harmless(label)):
            columns.append(column)
    return columns if len(columns) < len(head.columns) else []


def _alarming_columns(head: Head) -> list[int]:
    return _harmful_columns(head) or ([] if head.positive is None else [head.columns[head.positive]])
