"""The DataModule."""

from collections.abc import Sequence

from lightning import LightningDataModule
from torch.utils.data import DataLoader

from idg_lightning.backends.encoding import Tokenizer
from idg_lightning.data.batches import Batch, Batches, Part
from idg_lightning.data.corpus import Corpus, stratified_subset
from idg_lightning.data.sampler import LengthBuckets

PREDICTION_BATCH_SIZE = 256


class PostDataModule(LightningDataModule):
    """Serves a corpus in length buckets. `batch_size` is per device.

    A test runs on `split`, or on a stratified subset of `limit` of its posts. After those come the other labelled
    posts of the splits in `predict`, which are only predicted.
    """

    def __init__(
        self,
        corpus: Corpus,
        tokenizer: Tokenizer,
        batch_size: int = 32,
        max_length: int | None = 128,
        seed: int = 0,
        split: str = "test",
        limit: int | None = None,
        predict: Sequence[str] = (),
    ) -> None:
        super().__init__()
        self.corpus = corpus
        self.tokenizer = tokenizer
        self.batch_size = batch_size
        self.max_length = max_length
        self.seed = seed
        self.split = split
        self.limit = limit
        self.predict = predict

    def train_dataloader(self) -> DataLoader[Batch]:
        return self._loader([Part("train", self.corpus.splits["train"], self.batch_size)], shuffle=True)

    def val_dataloader(self) -> DataLoader[Batch]:
        return self._loader([Part("val", self.corpus.splits["val"], self.batch_size)])

    def test_dataloader(self) -> DataLoader[Batch]:
        chosen = stratified_subset(self.corpus.splits[self.split], self.limit, self.seed)
        parts = [Part(self.split, chosen, self.batch_size)]
        for split in dict.fromkeys(self.predict):
            taken = {post.id for post in chosen} if split == self.split else set()
            labelled = [post for post in self.corpus.splits[split] if post.label is not None or post.flags]
            others = [post for post in labelled if post.id not in taken]
            parts.append(Part(split, others, PREDICTION_BATCH_SIZE, to_explain=False))
        return self._loader(parts)

    def _loader(self, parts: Sequence[Part], shuffle: bool = False) -> DataLoader[Batch]:
        batches = Batches(self.corpus, parts, self.tokenizer, self.max_length)
        lengths = [[len(text.ids) for text in texts] for texts in batches.encoded]
        rank = self.trainer.global_rank if self.trainer else 0
        ranks = self.trainer.world_size if self.trainer else 1
        sampler = LengthBuckets(lengths, [part.batch_size for part in parts], rank, ranks, shuffle, self.seed)
        return DataLoader(batches, sampler=sampler, batch_size=None, collate_fn=_as_it_is)


def _as_it_is(batch: object) -> object:
    return batch
