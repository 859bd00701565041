"""A tokenizer's own output for a text or a pair, with each token's characters."""

from collections.abc import Iterator, Sequence
from itertools import batched, chain, groupby
from typing import Any

import numpy as np

from idg_lightning.backends.encoding import Encoded, Tokenizer, Tokens, join_tokens_to_words
from idg_lightning.text.words import Text

TEXTS_A_CALL = 256
"""A call costs more than a short text does, and a cut text's overflow is held until the call's texts are done."""


def encode(tokenizer: Tokenizer, texts: Sequence[Text], max_length: int | None) -> list[Encoded]:
    return list(map(join_tokens_to_words, texts, tokenize(tokenizer, texts, max_length), strict=True))


def tokenize(
    tokenizer: Tokenizer, texts: Sequence[Text], max_length: int | None, add_special_tokens: bool = True
) -> Iterator[Tokens]:
    """A pair goes in as two arguments, so that it gets the model's own separators and token types."""
    for _, alike in groupby(texts, lambda text: text.is_pair):
        for batch in batched(alike, TEXTS_A_CALL, strict=False):
            output = tokenizer(
                *map(list, zip(*(text.strings() for text in batch), strict=True)),
                truncation=max_length is not None,
                max_length=max_length,
                add_special_tokens=add_special_tokens,
                return_special_tokens_mask=not tokenizer.is_fast,
                return_attention_mask=False,
                verbose=False,
            )
            for row, text in enumerate(batch):
                yield _tokens_of(tokenizer, text, output, row, max_length)


def _tokens_of(tokenizer: Tokenizer, text: Text, output: Any, row: int, max_length: int | None) -> Tokens:
    ids = np.array(output["input_ids"][row], np.int64)
    type_ids = np.array(output["token_type_ids"][row], np.int64) if "token_type_ids" in output else None
    if tokenizer.is_fast:
        encoding = output.encodings[row]
        sides = np.array([-1 if side is None else side for side in encoding.sequence_ids], int)
        spans = np.fromiter(chain.from_iterable(encoding.offsets), int).reshape(-1, 2)
    else:
        sides, spans = _locate(tokenizer, text, np.array(output["special_tokens_mask"][row], bool))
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
