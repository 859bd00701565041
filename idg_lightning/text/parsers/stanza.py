"""Constituency trees from Stanza (Qi et al., 2020)."""

from collections.abc import Iterable
from functools import cached_property
from importlib.metadata import version
from typing import Any

from idg_lightning.errors import UserError, first_line
from idg_lightning.text.parsers.base import SentenceParser
from idg_lightning.text.words import Span


class Stanza(SentenceParser):
    """`options` go to `stanza.Pipeline`, such as `dir` for the folder of its models."""

    name = "stanza"

    def __init__(self, language: str = "en", **options: Any) -> None:
        self.language = language
        self.options = options

    def settings(self) -> dict[str, Any]:
        _ = self.pipeline
        return {"name": self.name, "language": self.language, "version": version("stanza"), **self.options}

    @cached_property
    def pipeline(self) -> Any:
        import stanza

        options = {
            "processors": "tokenize,pos,constituency",
            "tokenize_pretokenized": True,
            "download_method": "reuse_resources",  # the default asks the network at every start
            "logging_level": "ERROR",
            **self.options,
        }
        try:
            pipeline = stanza.Pipeline(self.language, **options)
            if "constituency" not in pipeline.processors:
                raise LookupError("it has none for this language")
        except Exception as error:  # network, file and language errors share no base class
            raise UserError(
                f"Cannot load Stanza's parser for '{self.language}' ({first_line(error)}). Run "
                f"stanza.download('{self.language}') with network access, or choose the parser `induced`, "
                "which needs no download (parser=induced, or --parser induced)."
            ) from error
        return pipeline

    def phrases(self, sentences: list[list[str]]) -> Iterable[Iterable[Span]]:
        document = self.pipeline([[word.strip() or "_" for word in words] for words in sentences])
        return [
            _spans(sentence.constituency, len(words))
            for sentence, words in zip(document.sentences, sentences, strict=True)
        ]


def _spans(root: Any, n_words: int) -> list[Span]:
    """Each constituent's words. A node is visited twice: on the way down, and with its start after its children."""
    spans = []
    position = 0
    stack: list[tuple[Any, int | None]] = [(root, None)]
    while stack:
        node, start = stack.pop()
        if start is not None:
            spans.append((start, position))
        elif node.children:
            stack.append((node, position))
            stack.extend((child, None) for child in reversed(node.children))
        else:
            position += 1
    if position != n_words:
        raise ValueError(f"Stanza gave {position} leaves for {n_words} words")
    return spans
