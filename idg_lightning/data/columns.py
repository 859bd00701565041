"""Which column of a table plays which role."""

import re
from collections.abc import Mapping, Sequence

from idg_lightning.data.cells import column_key
from idg_lightning.errors import UserError

Choices = Mapping[str, str | int | bool | None]
"""For each role: a column's name, its position from 1, None for the usual names, or False to ignore it."""

USUAL_NAMES = {
    "text": ("text", "sentence", "comment_text", "comment", "post", "tweet", "review"),
    "text_pair": ("text_pair",),
    "id": ("id",),
    "label": ("label", "labels", "class", "class_label", "gold_label", "sentiment", "polarity"),
    "split": ("split",),
    "tree": ("tree",),
    "rationale": ("rationale", "rationales", "spans"),
    "group": ("group", "groups"),
    "target": (),  # in public data sets, a column of this name is a label or an attacked group
}
PAIRED_NAMES = ("text_b", "text2", "sentence2", "question", "question2", "premise", "hypothesis")
"""Columns that data sets of text pairs have beside the text."""


def is_one_of(name: str, usual: Sequence[str]) -> bool:
    """
    >>> is_one_of("comment text", USUAL_NAMES["text"])
    True
    """
    return re.sub(r"[ -]", "_", name) in usual


def how_to_name(role: str, value: str = "NAME") -> str:
    if role == "split":
        return f"data.columns.split={value}"
    return f"data.columns.{role}={value} ({_flag(role)} {value})"


def how_to_ignore(role: str) -> str:
    return f"data.columns.{role}=false ({_flag(role)} none)"


def _flag(role: str) -> str:
    return f"--{role.replace('_', '-')}-column"


class Columns:
    """The user's choice of columns."""

    def __init__(self, choices: Choices | None = None) -> None:
        self.given: dict[str, str] = {}
        self.ignored: set[str] = set()
        for role, choice in (choices or {}).items():
            if role not in USUAL_NAMES:
                raise UserError(f"data.columns.{role} is not known. Choose from: {', '.join(USUAL_NAMES)}.")
            if choice is False:
                self.ignored.add(role)
            elif choice is not None:
                self.given[role] = column_key(choice)
        if "text" in self.ignored:
            raise UserError(f"The text column cannot be ignored. Name it with {how_to_name('text')}.")

    @property
    def positions(self) -> dict[str, int]:
        """Each chosen column's position, if the text and all others are chosen by position."""
        if "text" not in self.given or not all(name.isdecimal() for name in self.given.values()):
            return {}
        return {role: int(name) for role, name in self.given.items()}

    def roles_named(self, cells: Sequence[str]) -> set[str]:
        """The roles that a row would name if it were the header. Ignored roles tell a header too."""
        names = {column_key(cell) for cell in cells}
        roles = set()
        for role, usual in USUAL_NAMES.items():
            given = self.given.get(role, "")
            if (given and given in names) or any(is_one_of(name, usual) for name in names):
                roles.add(role)
        return roles

    def match(self, present: Sequence[str], source: str, notes: list[str]) -> dict[str, str]:
        """The name of the column for each role that has one."""
        found = {}
        for role, name in self.given.items():
            found[role] = _given_column(role, name, present, source)
        taken = {name for role, name in found.items() if role != "target"}
        for role, usual in USUAL_NAMES.items():
            candidates = []
            for usual_name in usual:
                candidates += [name for name in present if is_one_of(name, [usual_name]) and name not in taken]
            if candidates and role not in found and role not in self.ignored:
                found[role] = _usual_column(role, candidates, source, notes)
        if "text" not in found:
            raise _no_column("text", "text", present, source)
        self._refuse_half_pairs(present, found, source, notes)
        return found

    def _refuse_half_pairs(self, present: Sequence[str], found: dict[str, str], source: str, notes: list[str]) -> None:
        """Half of a pair would get a confident answer to another question."""
        if "text_pair" in found or "text_pair" in self.ignored:
            return
        unread = [name for name in present if name not in found.values()]
        for name in unread:
            if not is_one_of(name, PAIRED_NAMES):
                continue
            if "text" in self.given:
                notes.append(
                    f"The column {name!r} is not read: the model sees {found['text']!r} alone. "
                    f"For pairs, add {how_to_name('text_pair', name)}."
                )
            else:
                raise UserError(
                    f"{source} has {name!r} beside {found['text']!r}, so it may hold pairs. Name the first text with "
                    f"{how_to_name('text')}, and for pairs the second with {how_to_name('text_pair')}."
                )


def _given_column(role: str, name: str, present: Sequence[str], source: str) -> str:
    if name in present:
        return name
    if not name.isdecimal():
        raise _no_column(role, name, present, source)
    if not 1 <= int(name) <= len(present):
        raise UserError(
            f"{source} has no column {name}. Give a position from 1 to {len(present)} with {how_to_name(role, 'N')}."
        )
    return present[int(name) - 1]


def _usual_column(role: str, candidates: list[str], source: str, notes: list[str]) -> str:
    first = candidates[0]
    if len(candidates) == 1 or first == role:
        return first
    if role == "label":
        raise UserError(
            f"In {source}, both {first!r} and {candidates[1]!r} could be the label. "
            f"Name one with {how_to_name(role)}, or neither with {how_to_ignore(role)}."
        )
    notes.append(f"The {role} is the column {first!r}, not {candidates[1]!r}; {how_to_name(role)} names another.")
    return first


def _no_column(role: str, name: str, present: Sequence[str], source: str) -> UserError:
    listed = ", ".join(column[:40] for column in present)
    message = f"{source} has no column named {name}. Its columns are: {listed}. Name one with {how_to_name(role)}."
    if role == "text":
        message += " If the file has no header, give each column's position in place of NAME, counting from 1."
    return UserError(message)
