"""A tokenizer's own output for a text or a pair, with each token's characters."""

from collections.abc import Sequence

import numpy as np

from idg_lightning.backends.encoding import Encoded, Tokenizer, Tokens, join_tokens_to_words
from idg_lightning.text.words import Text


def encode(tokenizer: Tokenizer, texts: Sequence[Text], max_length: int | None) -> list[Encoded]:
    return [join_tokens_to_words(text, tokenize(tokenizer, text, max_length)) for text in texts]


def tokenize(tokenizer: Tokenizer, text: Text, max_length: int | None, add_special_tokens: bool = True) -> Tokens:
    """A pair goes in as two arguments, so that it gets the model's own separators and token types."""
    output = tokenizer(
        *text.strings(),
        truncation=max_length is not None,
        max_length=max_length,
        add_special_tokens=add_special_tokens,
        return_special_tokens_mask=True,
        verbose=False,
    )
    ids = np.array(output["input_ids"], np.int64)
    type_ids = np.array(output["token_type_ids"], np.int64) if "token_type_ids" in output else None
    if tokenizer.is_fast:
        (encoding,) = output.encodings
        sides = np.array([-1 if side is None else side for side in encoding.sequence_ids], int)
        spans = np.array(encoding.offsets, int).reshape(-1, 2)
    else:
        sides, spans = _locate(tokenizer, text, np.array(output["special_tokens_mask"], bool))
    if text.second_start is not None:
        spans[sides == 1] += text.second_start
    return Tokens(ids, type_ids, spans, sides >= 0, may_be_cut=len(ids) == max_length)


def _locate(tokenizer: Tokenizer, text: Text, is_special: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For a tokenizer without offsets: each token's text (0, 1, or -1 for none) and its characters in that text."""
    from idg_lightning.backends.offsets import token_spans  # it imports transformers

    sides = np.full(len(is_special), -1)
    spans = np.zeros((len(is_special), 2), int)
    position = 0
    for side, string in enumerate(text.strings()):
        while position < len(is_special) and is_special[position]:
            position += 1
        for span in token_spans(tokenizer, string):
            if position == len(is_special) or is_special[position]:  # the rest was cut
                break
            sides[position] = side
            spans[position] = span
            position += 1
    return sides, spans
