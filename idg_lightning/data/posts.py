"""A table's rows as posts: one pass checks them all, and later passes build the posts one at a time."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from idg_lightning.choices import RATIONALE_FORMS
from idg_lightning.data import rationales
from idg_lightning.data.cells import counted, plain, to_python, with_line_feeds
from idg_lightning.data.columns import Columns, how_to_ignore
from idg_lightning.data.corpus import SPLITS, Corpus, Post
from idg_lightning.data.flags import FlagSurvey, read_flags
from idg_lightning.data.groups import MOST_GROUPS, GroupSurvey
from idg_lightning.data.labels import LabelSurvey, label_key
from idg_lightning.data.readers.table import Table
from idg_lightning.data.splits import SPLIT_NAMES, usual_split
from idg_lightning.errors import UserError, require_choice
from idg_lightning.text.brackets import Bracketing
from idg_lightning.text.words import MAX_CHARACTERS, Text

SURROGATE = re.compile("[\ud800-\udfff]")


class PostTable:
    """A checked table. It holds facts about the posts, and never the posts themselves.

    Attributes:
        corpus: The classes, notes and other facts, with empty splits.
        class_counts: The number of posts of each class.
        sizes: The number of posts in train, val, test, and any further split that has no labels.
        all_have_trees: Whether every post comes with a tree.
    """

    def __init__(
        self,
        table: Table,
        columns: Columns,
        classes: Sequence[str] | None = None,
        rationale_form: str = "auto",
        positive: str | None = None,
    ) -> None:
        require_choice("data.rationale_form", rationale_form, RATIONALE_FORMS)
        self._table = table
        if not table.columns:
            raise self._no_texts()
        self.corpus = Corpus({split: [] for split in SPLITS}, [])
        self._columns = columns.match(table.columns, table.name, self.corpus.notes)
        self.unread_columns = [name for name in table.columns if name not in self._columns.values()]
        self.all_have_trees = True
        self._groups = GroupSurvey()
        self._ids: Counter[str] = Counter()
        self._split_sizes: Counter[str] = Counter()
        self._split_first_rows: dict[str, int] = {}

        label_column = self._columns.get("label")
        labels = LabelSurvey(table.name, label_column)
        flags = FlagSurvey([] if label_column else self.unread_columns)
        marks = rationales.RationaleSurvey(table.name)
        self._survey(labels, flags, marks)
        self._check_groups(were_named="group" in columns.given)

        self._classes = labels.classes(classes or table.class_names.get(label_column or ""))
        self._rationale_form = marks.form(rationale_form)
        self._offsets_count_returns = marks.offsets_count_returns()
        self.class_counts = labels.class_counts(self._classes)
        self.corpus.classes = self._classes.names
        self.corpus.stated_order = self._classes.stated_order
        self.corpus.flags = flags.flags
        self.corpus.shares = flags.shares
        self.corpus.positive = self._positive(positive)
        self.corpus.notes += table.notes + labels.notes(self._classes) + flags.notes()

        self._splits = {name: self._split_for(name, labels) for name in self._split_sizes}
        self.sizes = dict.fromkeys(SPLITS, 0)
        for name, split in self._splits.items():
            self.sizes[split] = self.sizes.get(split, 0) + self._split_sizes[name]

    @property
    def has_groups(self) -> bool:
        return bool(self._groups.names)

    def posts(self, split: str | None = None) -> Iterator[Post]:
        """The posts of one split, or of all, in the table's order."""
        for _, post in self._posts_with_splits(split):
            yield post

    def to_corpus(self) -> Corpus:
        """All posts of train, val and test, in memory."""
        corpus = replace(self.corpus, splits={split: [] for split in SPLITS}, notes=list(self.corpus.notes))
        for split, post in self._posts_with_splits(None):
            if split in SPLITS:
                corpus.splits[split].append(post)
        for split, size in self.sizes.items():
            if split not in SPLITS:
                corpus.notes.append(f"The split {split!r} ({counted(size, 'row')}) has no labels and is left out.")
        return corpus

    def _survey(self, labels: LabelSurvey, flags: FlagSurvey, marks: rationales.RationaleSurvey) -> None:
        for row, cells in self._table.rows():
            try:
                by_role = self._by_role(cells)
                string = _whole_string(by_role)
                if own_id := plain(by_role.get("id")):
                    self._ids[own_id] += 1
                if not string.strip():
                    self.corpus.skipped[f"row {row}"] = "empty text"
                    continue
                self._check_text(string, plain(by_role.get("tree")))
            except UserError as error:
                raise UserError(f"Row {row} of {self._table.name}: {error}") from error
            split = _split_name(by_role)
            self._split_sizes[split] += 1
            self._split_first_rows.setdefault(split, row)
            labels.add(row, by_role.get("label"), split)
            flags.add(row, cells)
            self._groups.add(by_role.get("group"))
            marks.add(row, by_role.get("rationale"), string)
        if not self._split_sizes:
            raise self._no_texts()

    def _check_groups(self, were_named: bool) -> None:
        if not self._groups.are_too_many:
            return
        cause = f"The column {self._columns.pop('group')!r} of {self._table.name} names over {MOST_GROUPS} groups"
        if were_named:
            raise UserError(f"{cause}, too many to compare. Merge them, or use {how_to_ignore('group')}.")
        self.corpus.notes.append(f"{cause}, and is not read.")
        self._groups = GroupSurvey()

    def _check_text(self, string: str, tree: str) -> None:
        if tree:
            Bracketing.read(tree).locate(string)
            return
        self.all_have_trees = False
        # Finding words is slow, so `Text` sees only the texts that it will refuse.
        if len(string) > MAX_CHARACTERS or SURROGATE.search(string):
            Text.split(string)

    def _split_for(self, name: str, labels: LabelSurvey) -> str:
        """Train, val or test. A further split without labels keeps its own name."""
        if name in SPLIT_NAMES:
            return SPLIT_NAMES[name]
        if any(self.class_counts) and not labels.has_labels(name, self._classes):
            return name
        if split := usual_split(name):
            self.corpus.notes.append(f"The split {name!r} is read as {split}.")
            return split
        raise UserError(
            f"Row {self._split_first_rows[name]} of {self._table.name}: The split {name!r} is not train, val or test. "
            "Rename it or remove its rows. To explain every row without training, set data.columns.split=false "
            "train=false (leave out --split)."
        )

    def _positive(self, typed: str | None) -> str | None:
        if typed is None:
            return None
        names = self.corpus.classes + self.corpus.flags
        for name in names:
            if label_key(name) == label_key(typed):
                return name
        cure = f"Choose from: {', '.join(names)}." if names else "It has no labels, so leave the option out."
        raise UserError(f"data.positive={typed} (--positive) is no class of {self._table.name}. {cure}")

    def _posts_with_splits(self, chosen: str | None) -> Iterator[tuple[str, Post]]:
        for row, cells in self._table.rows():
            by_role = self._by_role(cells)
            if not _whole_string(by_role).strip():
                continue
            split = self._splits[_split_name(by_role)]
            if chosen is None or split == chosen:
                yield split, self._post(row, by_role, cells)

    def _post(self, row: int, by_role: dict[str, Any], cells: dict[str, Any]) -> Post:
        brackets = plain(by_role.get("tree"))
        bracketing = Bracketing.read(brackets) if brackets else None
        tree = bracketing.tree if bracketing else None
        text = _text(by_role, bracketing, line_feeds=self._table.system_line_breaks)
        marked_text = text
        if self._rationale_form == "offsets" and "\r" in _whole_string(by_role):
            # The same words, at the characters where the offsets expect them.
            marked_text = _text(by_role, bracketing, line_feeds=not self._offsets_count_returns)
        rationale, fault = rationales.to_rationale(by_role.get("rationale"), self._rationale_form, marked_text)
        label = self._classes.index(by_role.get("label"))
        flags = read_flags(cells, self.corpus.flags) if self.corpus.flags else None
        target = self._target(by_role.get("target"), label)
        groups = self._groups.of(by_role.get("group"))
        post_id = self._id(row, by_role)
        return Post(post_id, text, label, rationale, fault, tree, flags=flags, target=target, groups=groups)

    def _id(self, row: int, by_role: dict[str, Any]) -> str:
        own_id = plain(by_role.get("id"))
        if self._ids[own_id] == 1:
            return own_id
        return f"{own_id} row {row}".strip()

    def _target(self, cell: Any, label: int | None) -> str | None:
        if self._columns.get("target") == self._columns.get("label") and label is None:
            return None
        if isinstance(cell, float) and cell.is_integer():  # pandas stores whole numbers so beside a blank
            cell = int(cell)
        return plain(cell) or None

    def _by_role(self, cells: dict[str, Any]) -> dict[str, Any]:
        return {role: to_python(cells.get(name)) for role, name in self._columns.items()}

    def _no_texts(self) -> UserError:
        return UserError(f"{self._table.name} has no texts. Check the file and its text column.")


def _string(cell: Any) -> str:
    if isinstance(cell, dict):
        raise UserError("The text is an object. Give a string, or a list of words.")
    if isinstance(cell, list):
        if any(isinstance(word, list | dict) for word in cell):
            raise UserError("The text is a list of lists or objects. Give a string, or a list of words.")
        return " ".join(map(str, cell))
    return "" if cell is None else str(cell)


def _sides(by_role: dict[str, Any]) -> list[Any]:
    return [by_role[role] for role in ("text", "text_pair") if role in by_role]


def _whole_string(by_role: dict[str, Any]) -> str:
    """A pair's two texts with a line break between. Empty if either is, since half a pair is another question."""
    strings = [_string(cell) for cell in _sides(by_role)]
    return "\n".join(strings) if all(string.strip() for string in strings) else ""


def _text(by_role: dict[str, Any], bracketing: Bracketing | None, line_feeds: bool) -> Text:
    texts = []
    for cell in _sides(by_role):
        if isinstance(cell, list):
            texts.append(Text.join(list(map(str, cell))))
        else:
            texts.append(Text.split(with_line_feeds(_string(cell)) if line_feeds else _string(cell)))
    text = Text.pair(*texts) if len(texts) == 2 else texts[0]
    return replace(text, spans=bracketing.locate(text.string).spans) if bracketing else text


def _split_name(by_role: dict[str, Any]) -> str:
    return label_key(by_role.get("split")) or "test"
