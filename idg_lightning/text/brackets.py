"""Trees written in Penn Treebank brackets."""

import re
from dataclasses import dataclass

from idg_lightning.errors import UserError
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span, Text

_TOKEN = re.compile(r"\((?P<label>[^()\s]*)|\)|[^()\s]+", re.ASCII)
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPE = re.compile("|".join(_BRACKETS) + r"|\\(?=[/*])")
_VISIBLE = re.compile(r"\S")
_FORM = "Write it as (S (NP The plot) (VP is thin)), with -LRB- and -RRB- for brackets that are words."


@dataclass(frozen=True)
class Bracketing:
    words: list[str]
    labels: dict[Span, str]

    @classmethod
    def read(cls, source: str) -> Bracketing:
        """What follows an opening bracket without a space is a label, not a word.

        >>> Bracketing.read("(S (NP The plot) (VP thins))").labels
        {(0, 2): 'NP', (2, 3): 'VP', (0, 3): 'S'}
        """
        words: list[str] = []
        labels: dict[Span, str] = {}
        opened: list[tuple[int, str]] = []
        for token in _TOKEN.finditer(source):
            if token["label"] is not None:
                opened.append((len(words), token["label"]))
            elif not opened:
                raise UserError(f"The tree has text outside its brackets at character {token.start()}. {_FORM}")
            elif token[0] == ")":
                start, label = opened.pop()
                if start == len(words):
                    raise UserError(f"The tree has a phrase with no words at character {token.start()}. {_FORM}")
                labels[start, len(words)] = label
            else:
                words.append(_unescape(token[0]))
        if opened or not words:
            raise UserError(f"The tree is empty or has a bracket that is never closed. {_FORM}")
        return cls(words, labels)

    @property
    def tree(self) -> Tree:
        return Tree.over(len(self.words), self.labels)

    def locate(self, string: str) -> Text:
        """`string`, split into this tree's words."""
        Text.split(string)  # refuses what is empty, too long or not Unicode
        spans = []
        position = _skip_space(string, 0)
        for word in self.words:
            if not string.startswith(word, position):
                raise _differs_at(position)
            end = position + len(word)
            spans.append((position, end))
            position = _skip_space(string, end)
        if position < len(string):
            raise _differs_at(position)
        return Text(string, tuple(spans))


def _unescape(word: str) -> str:
    """Turns -LRB- and its kin into brackets, and drops the backslash before / and *."""
    return _ESCAPE.sub(lambda escape: _BRACKETS.get(escape[0], ""), word)


def _skip_space(string: str, position: int) -> int:
    visible = _VISIBLE.search(string, position)
    return visible.start() if visible else len(string)


def _differs_at(position: int) -> UserError:
    return UserError(f"The tree's words differ from the text at character {position}. {_FORM}")
