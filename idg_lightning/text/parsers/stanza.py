"""Constituency trees from Stanza (Qi et al., 2020)."""

from collections.abc import Iterable
from functools import cached_property
from importlib.metadata import version
from typing import Any

from idg_lightning.errors import UserError, first_line
from idg_lightning.text.parsers.base import shifted
from idg_lightning.text.parsers.stanza_files import reading_stanza_files
from idg_lightning.text.parsers.tokenizing import Parse, TokenizingParser
from idg_lightning.text.words import Span

LANGUAGES = {
    "da": "danish",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "id": "indonesian",
    "it": "italian",
    "ja": "japanese",
    "pt": "portuguese",
    "vi": "vietnamese",
    "zh-hans": "chinese",
}
"""Those with a constituency parser in Stanza's default packages."""

_ALIASES = {"zh": "zh-hans"} | {name: code for code, name in LANGUAGES.items()}
_DEVICE_OPTIONS = ("device", "use_gpu")


class Stanza(TokenizingParser):
    """`options` go to `stanza.Pipeline`, such as `dir` for the folder of its models.

    It runs on the CPU until `use_device` is called. A `device` among the options goes before both.
    """

    name = "stanza"

    def __init__(self, language: str = "en", **options: Any) -> None:
        self.language = _ALIASES.get(language.lower(), language.lower())
        self.options = options
        self.device = "cpu"

    def use_device(self, device: str) -> None:
        if device != self.device:
            self.device = device
            vars(self).pop("pipeline", None)  # a pipeline cannot move, so it loads again

    def settings(self) -> dict[str, Any]:
        _ = self.pipeline
        options = {name: value for name, value in self.options.items() if name not in _DEVICE_OPTIONS}
        return {**super().settings(), "language": self.language, "version": version("stanza"), **options}

    @cached_property
    def pipeline(self) -> Any:
        if self.language not in LANGUAGES and "constituency_model_path" not in self.options:
            raise UserError(
                f"Stanza has no constituency parser for '{self.language}', only for {', '.join(LANGUAGES)}. "
                "Choose the parser `spacy`, or `induced`, which reads any language that the model does "
                "(parser=induced, or --parser induced)."
            )
        import stanza

        options = {
            "processors": "tokenize,pos,constituency",  # Stanza adds mwt for the languages that need it
            "download_method": "reuse_resources",  # the default asks the network at every start
            "logging_level": "ERROR",
            **self.options,
        }
        if not any(name in options for name in _DEVICE_OPTIONS):
            options["device"] = self.device
        try:
            with reading_stanza_files():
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

    def parse_strings(self, strings: list[str]) -> Iterable[Parse]:
        for document in self.pipeline.bulk_process(strings):
            token_starts: list[int] = []
            phrases = []
            for sentence in document.sentences:
                leaf_starts = _leaf_starts(sentence)
                phrases += shifted(_spans(sentence.constituency, len(leaf_starts)), len(token_starts))
                token_starts += leaf_starts
            yield Parse(token_starts, phrases)


def _leaf_starts(sentence: Any) -> list[int]:
    """The character at which each leaf starts.

    A multi-word token is several leaves that need not be in the string: Spanish "del" is "de" and "el".
    The first gets all the token's characters, and the others none.
    """
    starts = []
    for token in sentence.tokens:
        starts.append(token.start_char)
        starts += [token.end_char] * (len(token.words) - 1)
    return starts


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
