"""Batches of posts of similar length, shared out over ranks."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch.utils.data import Dataset, DistributedSampler

from idg_lightning.data.corpus import Post
from idg_lightning.models import Tokenizer
from idg_lightning.scoring.encoding import encode

UNLABELLED = -1
POOL = 50
"""Batches sorted by length together in training: few enough that batches differ between epochs."""


class Posts(list[Post]):
    """A batch's posts. Lightning moves what has a `to` whole, and would otherwise walk into each post."""

    def to(self, *args: object, **kwargs: object) -> "Posts":
        return self


@dataclass
class Batch:
    posts: Posts
    inputs: dict[str, torch.Tensor]
    labels: torch.Tensor
    rationales: torch.Tensor
    """Per token: 1 if any annotator marked its word, 0 if none did, `UNLABELLED` if that is not known."""


class Batches(Dataset[Batch]):
    """Posts, tokenized once and fetched a list of indices at a time."""

    def __init__(self, posts: Sequence[Post], tokenizer: Tokenizer, max_length: int | None) -> None:
        self.posts, self.tokenizer = posts, tokenizer
        self.encoded = encode(tokenizer, [post.text for post in posts], max_length)
        self.lengths = [len(encoded.ids) for encoded in self.encoded]

    def __getitem__(self, indices: list[int]) -> Batch:  # type: ignore[override]
        posts = Posts(self.posts[index] for index in indices)
        shape = len(indices), max((self.lengths[index] for index in indices), default=0)
        inputs = {
            "input_ids": torch.full(shape, self.tokenizer.pad_token_id or 0),
            "attention_mask": torch.zeros(shape, dtype=torch.long),
        }
        rationales = torch.full(shape, float(UNLABELLED))
        for row, index in enumerate(indices):
            encoded, length = self.encoded[index], self.lengths[index]
            place = row, slice(-length, None) if self.tokenizer.padding_side == "left" else slice(length)
            inputs["input_ids"][place] = torch.from_numpy(encoded.ids)
            inputs["attention_mask"][place] = 1
            if encoded.type_ids is not None:
                types = inputs.setdefault("token_type_ids", torch.zeros(shape, dtype=torch.long))
                types[place] = torch.from_numpy(encoded.type_ids)
            if rationale := posts[row].rationale:
                marks = torch.tensor([*(float(share > 0) for share in rationale), UNLABELLED])
                rationales[place] = marks[encoded.word_of_token]
        labels = torch.tensor([UNLABELLED if post.label is None else post.label for post in posts])
        return Batch(posts, inputs, labels.long(), rationales)


class LengthBuckets(DistributedSampler[list[int]]):
    """Yields one rank's batches. Every post goes to exactly one rank, and all ranks take equally many steps.

    Each step's posts are dealt round the ranks in order of length, which balances the work; a rank may get
    an empty batch. Being a `DistributedSampler` keeps Lightning from adding its own, which repeats posts.
    """

    def __init__(
        self, lengths: Sequence[int], batch_size: int, rank: int, ranks: int, shuffle: bool, seed: int
    ) -> None:
        super().__init__(lengths, ranks, rank, shuffle, seed)  # type: ignore[arg-type]
        self.lengths, self.step_size = lengths, batch_size * ranks

    def __len__(self) -> int:
        return -(-len(self.lengths) // self.step_size)

    def __iter__(self) -> Iterator[list[int]]:
        generator = random.Random(f"{self.seed} {self.epoch}")
        order = list(range(len(self.lengths)))
        if self.shuffle:
            generator.shuffle(order)
        pools = _chunks(order, POOL * self.step_size) if self.shuffle else [order]
        steps = [s for pool in pools for s in _chunks(sorted(pool, key=self.lengths.__getitem__), self.step_size)]
        # Also when not training: with lengths mixed, the progress bar's time left holds from the start.
        generator.shuffle(steps)
        for step in steps:
            yield step[self.rank :: self.num_replicas]


def _chunks(items: list[int], size: int) -> list[list[int]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
