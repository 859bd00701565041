"""The DataModule."""

from collections.abc import Sequence

from lightning import LightningDataModule
from torch.utils.data import DataLoader

from idg_lightning.data.batches import Batch, Batches, LengthBuckets
from idg_lightning.data.corpus import Corpus, Post
from idg_lightning.models import Tokenizer


class PostDataModule(LightningDataModule):
    """Serves a corpus in length buckets. `batch_size` is per device."""

    def __init__(
        self, corpus: Corpus, tokenizer: Tokenizer, batch_size: int = 32, max_length: int | None = 128, seed: int = 0
    ) -> None:
        super().__init__()
        self.corpus, self.tokenizer = corpus, tokenizer
        self.batch_size, self.max_length, self.seed = batch_size, max_length, seed

    def train_dataloader(self) -> DataLoader[Batch]:
        return self.loader(self.corpus.splits["train"], shuffle=True)

    def val_dataloader(self) -> DataLoader[Batch]:
        return self.loader(self.corpus.splits["val"])

    def test_dataloader(self) -> DataLoader[Batch]:
        return self.loader(self.corpus.splits["test"])

    def loader(self, posts: Sequence[Post], shuffle: bool = False) -> DataLoader[Batch]:
        batches = Batches(posts, self.tokenizer, self.max_length)
        rank, ranks = (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)
        sampler = LengthBuckets(batches.lengths, self.batch_size, rank, ranks, shuffle, self.seed)
        return DataLoader(batches, sampler=sampler, batch_size=None, collate_fn=_as_it_is)


def _as_it_is(batch: object) -> object:
    return batch
