"""A user's own table as a corpus. Only the text is required."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from idg_lightning.data import splits
from idg_lightning.data.columns import Choices, Columns, how_to_name
from idg_lightning.data.corpus import Corpus
from idg_lightning.data.posts import PostTable
from idg_lightning.data.readers import open_table
from idg_lightning.data.readers.table import Row, table_of
from idg_lightning.errors import UserError


class PostFile(PostTable):
    """A file or a data set, checked in full when it is opened and read again whenever its posts are asked for."""

    def __init__(
        self,
        path: str | Path,
        columns: Choices | None = None,
        classes: Sequence[str] | None = None,
        rationale_form: str = "auto",
        config: str | None = None,
        positive: str | None = None,
    ) -> None:
        chosen = Columns(columns)
        super().__init__(open_table(str(path), chosen, config), chosen, classes, rationale_form, positive)


def load(
    path: str | Path | None,
    columns: Choices | None = None,
    classes: Sequence[str] | None = None,
    rationale_form: str = "auto",
    config: str | None = None,
    train: bool | None = False,
    seed: int = 0,
    positive: str | None = None,
) -> Corpus:
    """`columns` maps a role to a column's name or position, to None for its usual names, or to False to ignore it.

    Without a split column all posts are test posts, unless there are labels and `train` is not False.
    """
    if not path:
        raise UserError("data=file needs data.path=FILE, or the name of a data set on the Hugging Face Hub.")
    file = PostFile(path, columns, classes, rationale_form, config, positive)
    corpus = file.to_corpus()
    if any(file.class_counts):
        splits.arrange(corpus, train is not False, seed)
    elif train is None and file.unread_columns and not corpus.flags:
        corpus.notes.append(
            f"No label column gives classes, so nothing is trained. If one of these is the label, name it with "
            f"{how_to_name('label')}: {', '.join(file.unread_columns)}."
        )
    return corpus


def from_rows(
    rows: Sequence[Row],
    name: str,
    columns: Choices | None = None,
    classes: Sequence[str] | None = None,
    rationale_form: str = "auto",
    positive: str | None = None,
) -> Corpus:
    """A corpus from numbered rows in memory. `name` stands for them in messages."""
    table = table_of(name, lambda: rows)
    return PostTable(table, Columns(columns), classes, rationale_form, positive).to_corpus()


def load_sample() -> Corpus:
    """Mild insults and harmless posts. A language model wrote and labelled them."""
    corpus = load(Path(__file__).with_name("sample.csv"), classes=["harmless", "insult"])
    return replace(corpus, public=True)
