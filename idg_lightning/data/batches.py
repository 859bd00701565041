"""Posts as batches of tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from idg_lightning.backends.encoding import Encoded, Tokenizer
from idg_lightning.backends.tokenizing import encode
from idg_lightning.data.corpus import Corpus, Post

UNLABELLED = -1


@dataclass(frozen=True)
class Part:
    """Posts of one split that are batched together."""

    split: str
    posts: Sequence[Post]
    batch_size: int
    to_explain: bool = True
    """If not, a test only predicts them."""


@dataclass
class Batch:
    """It may be empty, on a rank that has no post in this step."""

    part: Part
    positions: list[int]
    """Where its posts stand in the part."""
    inputs: dict[str, torch.Tensor] | None
    """None if the tokenizer has no pad token to make the rows equally long with."""
    labels: torch.Tensor
    rationales: torch.Tensor
    """Per token: 1 if any annotator marked its word, 0 if none did, `UNLABELLED` if that is not known."""
    explained: Any = None
    """Each post's `ExplainedPost`, once the `Explain` callback has seen the batch."""

    @property
    def posts(self) -> list[Post]:
        return [self.part.posts[position] for position in self.positions]

    def to(self, device: torch.device, **options: Any) -> Batch:
        """Lightning would otherwise walk into every post of the part."""
        inputs = self.inputs and {name: tensor.to(device, **options) for name, tensor in self.inputs.items()}
        labels = self.labels.to(device, **options)
        return Batch(self.part, self.positions, inputs, labels, self.rationales.to(device, **options))


class Batches(Dataset[Batch]):
    """The posts of some parts of a corpus, tokenized once, and fetched a batch at a time."""

    def __init__(self, corpus: Corpus, parts: Sequence[Part], tokenizer: Tokenizer, max_length: int | None) -> None:
        self.corpus = corpus
        self.parts = parts
        self.tokenizer = tokenizer
        self.max_length = max_length
        self.encoded = [encode(tokenizer, [post.text for post in part.posts], max_length) for part in parts]

    def __getitem__(self, key: tuple[int, list[int]]) -> Batch:  # type: ignore[override]
        """`key` is a part's index, and positions in that part."""
        part_index, positions = key
        part = self.parts[part_index]
        if not positions:
            return Batch(part, [], {}, torch.empty(0, dtype=torch.long), torch.empty(0, 0))
        posts = [part.posts[position] for position in positions]
        texts = [self.encoded[part_index][position] for position in positions]
        labels = torch.tensor([UNLABELLED if post.label is None else post.label for post in posts])
        marks = [_token_marks(post.with_words(text.text), text) for post, text in zip(posts, texts, strict=True)]
        rationales = pad_sequence(marks, True, UNLABELLED, self.tokenizer.padding_side)
        return Batch(part, positions, self._inputs(texts), labels, rationales)

    def _inputs(self, texts: Sequence[Encoded]) -> dict[str, torch.Tensor] | None:
        equally_long = len({len(text.ids) for text in texts}) == 1
        if self.tokenizer.pad_token is None and not equally_long:
            return None
        columns = {"input_ids": [text.ids.tolist() for text in texts]}
        if type_ids := [text.type_ids.tolist() for text in texts if text.type_ids is not None]:
            columns["token_type_ids"] = type_ids
        return dict(self.tokenizer.pad(columns, not equally_long, return_attention_mask=True, return_tensors="pt"))


def _token_marks(post: Post, text: Encoded) -> torch.Tensor:
    marks = np.full(len(text.ids), UNLABELLED, np.float32)
    if post.rationale:
        marks[text.in_word] = np.array(post.rationale)[text.word_of_token[text.in_word]] > 0
    return torch.from_numpy(marks)
