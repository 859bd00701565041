"""Any function from texts to probabilities as a backend."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import xxhash

from idg_lightning.backends.base import Backend, Predicted
from idg_lightning.backends.encoding import Encoded
from idg_lightning.classes import NO_OUTPUT, Head
from idg_lightning.errors import UserError, first_line, require_count
from idg_lightning.text.words import Text

Input = str | tuple[str, ...]
Predict = Callable[[list[Any]], Any]
"""From texts (a pair is a tuple) to their probabilities (texts, classes): an array, tensor, DataFrame or lists."""

SMALLEST_PROBABILITY = 1e-9
"""Stands for an exact 0, whose log-odds would be infinite."""
SUM_TOLERANCE = 0.02
"""How far a row's sum may be from 1, as it is where a service rounds to two digits."""


class FunctionBackend(Backend):
    """Each distinct text is asked for once, `batch_size` at a time. Only hashes of the texts are kept."""

    def __init__(self, function: Predict, head: Head, batch_size: int, mask_token: str | None = None) -> None:
        require_count("batch_size", batch_size)
        self.function = function
        self.head = head
        self.batch_size = batch_size
        self.mask_token = mask_token
        self.removals = ("mask", "delete") if mask_token else ("delete",)
        self.answers: dict[bytes, np.ndarray] = {}

    def encode(self, texts: Sequence[Text]) -> list[Encoded]:
        """Each word is one piece, and the function reads them all."""
        return [Encoded(text, np.arange(len(text)), None, np.arange(len(text)), len(text)) for text in texts]

    def predict(self, texts: Sequence[Encoded]) -> Predicted:
        """The function's own numbers: through logits, one that equals the threshold could end just under it."""
        own = self._answers([as_input(text.text.strings()) for text in texts])
        from_logits = self.head.probabilities(self._logits(own)).numpy()
        return Predicted(np.where(np.array(self.head.columns) == NO_OUTPUT, from_logits, own[:, self.head.columns]))

    def masked_logits(self, texts: Sequence[Encoded], masks: Sequence[np.ndarray], removal: str) -> np.ndarray:
        filler = self.mask_token if removal == "mask" else None
        strings = []
        for text, own_masks in zip(texts, masks, strict=True):
            sides = [(start, end, text.text.part(start, end)) for start, end in text.text.sides()]
            for mask in own_masks.tolist():
                masked = tuple(without_words(side, mask[start:end], filler) for start, end, side in sides)
                strings.append(as_input(text.text.strings() if all(mask) else masked))
        return self._logits(self._answers(strings)).numpy()

    def _answers(self, strings: list[Input]) -> np.ndarray:
        keys = [xxhash.xxh3_128_digest(repr(string).encode()) for string in strings]
        unasked = {key: string for key, string in zip(keys, strings, strict=True) if key not in self.answers}
        waiting = list(unasked)
        for start in range(0, len(waiting), self.batch_size):
            batch = waiting[start : start + self.batch_size]
            self.answers.update(zip(batch, self._ask([unasked[key] for key in batch]), strict=True))
        return np.array([self.answers[key] for key in keys])

    def _logits(self, answers: np.ndarray) -> torch.Tensor:
        """Those that give back the function's probabilities."""
        probabilities = torch.from_numpy(answers)
        if self.head.regression:
            return probabilities
        if self.head.sigmoid:
            return self.head.logits(probabilities.logit(SMALLEST_PROBABILITY))
        return self.head.logits(probabilities.clamp(min=SMALLEST_PROBABILITY).log())

    def _ask(self, strings: list[Input]) -> np.ndarray:
        answer = self.function(list(strings))
        if isinstance(answer, torch.Tensor):
            answer = answer.detach().cpu().double()
        columns = [str(name) for name in getattr(answer, "columns", ())]
        if sorted(columns) == sorted(self.head.outputs):  # a DataFrame says which column is which
            answer = answer.iloc[:, [columns.index(name) for name in self.head.outputs]]
        try:
            probabilities = np.array(answer, dtype=float)
        except (TypeError, ValueError) as error:
            raise UserError(
                f"The function did not return a table of numbers ({first_line(error)}). "
                "Return a row of probabilities for each text, as scikit-learn's predict_proba does."
            ) from error
        n_outputs = len(self.head.outputs)
        if n_outputs == 1 and probabilities.ndim == 1:
            probabilities = probabilities[:, None]
        if probabilities.shape != (len(strings), n_outputs):
            raise UserError(
                f"The function returned the shape {probabilities.shape} for {len(strings)} texts and {n_outputs} "
                "labels. Return a row for each text, with a probability for each label."
            )
        self._check_values(strings, probabilities)
        return probabilities

    def _check_values(self, strings: list[Input], probabilities: np.ndarray) -> None:
        faults = {
            "NaN or infinity. Return a probability for every text, the empty one too.": ~np.isfinite(probabilities),
        }
        if not self.head.regression:
            message = "a number outside [0, 1]. Return probabilities, not logits, or give activation='none' for scores."
            faults[message] = (probabilities < 0) | (probabilities > 1)
        if self.head.softmax:
            message = "probabilities that do not add up to 1. If the labels are independent, give activation='sigmoid'."
            faults[message] = np.abs(probabilities.sum(1, keepdims=True) - 1) > SUM_TOLERANCE
        for message, wrong in faults.items():
            if wrong.any():
                example = strings[int(wrong.any(1).argmax())]
                raise UserError(f"For {example[:60]!r} the function returned {message}")


def as_input(strings: tuple[str, ...]) -> Input:
    return strings[0] if len(strings) == 1 else strings


def without_words(text: Text, kept: Sequence[bool], filler: str | None = None) -> str:
    """The text as typed, with the other words deleted or replaced by `filler`. Words that were apart stay apart.

    >>> text = Text.split("Not bad, really")
    >>> without_words(text, [True, False, True, True]), without_words(text, [False, True, False, True], "_")
    ('Not , really', '_ bad_ really')
    >>> without_words(Text.split("fool,oaf"), [True, False, True])
    'fool oaf'
    """
    if all(kept):
        return text.string
    pieces: list[str] = []
    gap = ""  # the white space since the last word written
    previous_end = 0
    follows_deletion = False
    for (start, end), keep in zip(text.spans, kept, strict=True):
        if "\n" not in gap:  # a line break outlasts the words around it
            gap = text.string[previous_end:start] or gap
        previous_end = end
        word = text.string[start:end] if keep else filler
        if word is None:
            follows_deletion = True
            continue
        if pieces and not gap and follows_deletion and len(Text.split(pieces[-1][-1] + word[0])) == 1:
            gap = " "  # or "fool,oaf" would become one word
        pieces += [gap, word] if pieces else [word]
        follows_deletion = False
        gap = ""
    return "".join(pieces)
