"""Phrases from spaCy's dependency trees."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from idg_lightning.errors import UserError, first_line
from idg_lightning.text.parsers.tokenizing import Parse, TokenizingParser
from idg_lightning.text.words import Span


class Spacy(TokenizingParser):
    """`model` is a pipeline's name or folder; by default, the language's small one."""

    name = "spacy"

    def __init__(self, language: str = "en", model: str | None = None) -> None:
        self.model = model or f"{language}_core_{'web' if language in ('en', 'zh') else 'news'}_sm"

    def settings(self) -> dict[str, Any]:
        meta = self.pipeline.meta
        return {**super().settings(), "model": f"{meta['lang']}_{meta['name']}", "version": meta["version"]}

    @cached_property
    def pipeline(self) -> Any:
        try:
            import spacy

            pipeline = spacy.load(self.model, exclude=["ner", "lemmatizer", "tagger", "attribute_ruler"])
            pipeline.get_pipe("parser")
        except (ImportError, OSError, KeyError) as error:
            raise UserError(
                f"Cannot load spaCy's parser {self.model} ({first_line(error)}). "
                f"Run `pip install spacy` and `python -m spacy download {self.model}`."
            ) from error
        return pipeline

    def parse_strings(self, strings: list[str]) -> Iterable[Parse]:
        for document in self.pipeline.pipe(strings):
            token_starts = [token.idx for token in document]
            heads = [token.head.i for token in document]
            sentences = [(sentence.start, sentence.end) for sentence in document.sents]
            yield Parse(token_starts, sentences + projections(heads))


def projections(heads: list[int]) -> list[Span]:
    """Each head takes its dependents one by one: those on its right first, nearest first on each side.

    So a verb joins its object before its subject. A group with a gap in it is no phrase.

    >>> projections([1, 2, 2, 4, 2])  # the dog bit a man
    [(3, 5), (0, 2), (2, 5), (0, 5)]
    """
    roots = []
    dependents: list[list[int]] = [[] for _ in heads]
    for word, head in enumerate(heads):
        if head == word:
            roots.append(word)
        else:
            dependents[head].append(word)
    heads_first = list(roots)
    for word in heads_first:  # grows as it goes
        heads_first.extend(dependents[word])

    # By word, the group of itself and all that it has taken so far.
    starts = list(range(len(heads)))
    ends = [start + 1 for start in starts]
    sizes = [1] * len(heads)
    spans = []
    for head in reversed(heads_first):
        right = [word for word in dependents[head] if word > head]
        left = [word for word in dependents[head] if word < head]
        for word in [*right, *reversed(left)]:
            starts[head] = min(starts[head], starts[word])
            ends[head] = max(ends[head], ends[word])
            sizes[head] += sizes[word]
            if ends[head] - starts[head] == sizes[head]:
                spans.append((starts[head], ends[head]))
    return spans
