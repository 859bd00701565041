"""Character offsets for tokenizers that give none.

A text is spelled in the bytes of its tokens, and that spelling is aligned with the spellings of its parts: the whole
with its words, a word with its atoms, an atom with its characters. So whatever a tokenizer rewrites stays in its place.
"""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import cache
from typing import Any

from transformers.convert_slow_tokenizer import bytes_to_unicode

from idg_lightning.text.words import Span

WORDS = re.compile(r"\S+\n?|\s")  # fastBPE keeps a line break with the word before it
ATOMS = re.compile(r"(?:https?:|www\.)\S*[\w/]|&#?\w+;|@?\w+|(.)\1{3,}|.", re.DOTALL | re.IGNORECASE)
MARKERS = re.compile(r"^##(?=.)|(?<=.)@@\Z|</w>\Z|▁", re.DOTALL)
BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
BYTE_OF = {letter: byte for byte, letter in bytes_to_unicode().items()} | {chr(byte): byte for byte in range(256)}
PROBE = "£"
PROBE_IN_BYTES = "Â£"
UNKNOWN = b"\xff"  # not in UTF-8, so it matches no character by chance
PLACEHOLDERS = (b"@user", b"httpurl")  # likewise, letters they share with a name or a link are chance
WINDOW = 64  # difflib is quadratic, so it sees only this many bytes past a difference

Trace = list[tuple[int, Span]]  # bytes, each with the characters it came from


def token_spans(tokenizer: Any, string: str) -> list[Span]:
    """Where each token of `string` lies, special tokens not added. One that stands for nothing has an empty span."""
    in_bytes = PROBE_IN_BYTES in "".join(tokenizer.tokenize(PROBE))

    @cache
    def spell(token: str) -> bytes:
        if token == tokenizer.unk_token:
            return UNKNOWN
        if byte := BYTE_TOKEN.fullmatch(token):
            return bytes.fromhex(byte[1])
        if in_bytes:
            return b"".join(bytes([BYTE_OF[letter]]) if letter in BYTE_OF else encode(letter) for letter in token)
        return b"".join(map(encode, MARKERS.sub("", token)))

    @cache
    def encode(letter: str) -> bytes:
        folded = letter if in_bytes else unicodedata.normalize("NFKD", letter).casefold()
        return folded.encode(errors="surrogatepass")

    @cache
    def trace(text: str, *splitters: re.Pattern[str]) -> Trace:
        spelling = b"".join(map(spell, tokenizer.tokenize(text)))
        spans = locate(spelling, text, *splitters)
        return [(byte, span) for byte, span in zip(spelling, spans, strict=True) if span]

    def locate(spelling: bytes, text: str, *splitters: re.Pattern[str]) -> list[Span | None]:
        if spelling in PLACEHOLDERS and not splitters and spelling != b"".join(map(encode, text)):
            return [(0, len(text))] * len(spelling)
        if not splitters or spelling == b"".join(map(encode, text)):
            return _align(spelling, [(byte, (at, at + 1)) for at, letter in enumerate(text) for byte in encode(letter)])
        source: Trace = []
        for part in splitters[0].finditer(text):
            shift = part.start()
            source += [(byte, (shift + start, shift + end)) for byte, (start, end) in trace(part[0], *splitters[1:])]
        return _align(spelling, source)

    # Unlike the ids, these keep the letters of a piece that the vocabulary lacks.
    spellings = [spell(token) for token in tokenizer.tokenize(string)]
    located = iter(locate(b"".join(spellings), string, WORDS, ATOMS))
    return _settle(string, [[span for _ in spelling if (span := next(located))] for spelling in spellings])


def _align(spelling: bytes, source: Trace) -> list[Span | None]:
    """For each byte of `spelling`, the span of what it repeats or replaces in `source`; None if it was inserted."""
    known = bytes(byte for byte, _ in source)
    spans: list[Span | None] = []
    at = 0
    while (done := len(spans)) < len(spelling):
        if known[at : at + 1] == spelling[done : done + 1]:
            spans.append(source[at][1])
            at += 1
            continue
        matcher = SequenceMatcher(None, known[at : at + WINDOW], spelling[done : done + WINDOW], autojunk=False)
        removed, added, _ = matcher.get_matching_blocks()[0]
        replaced = list(dict.fromkeys(span for _, span in source[at : at + removed]))
        shared = (replaced[0][0], replaced[-1][1]) if replaced else None
        spans += replaced if len(replaced) == added else [shared] * added
        at += removed
    return spans


def _settle(string: str, tokens: list[list[Span]]) -> list[Span]:
    """One span a token from those of its bytes, without spaces around it and with what was dropped from its word."""
    following = [len(string)]  # from the back: where the next located token starts
    for parts in reversed(tokens[1:]):
        following.append(parts[0][0] if parts else following[-1])
    spans: list[Span] = []
    start = end = 0
    for parts in tokens:
        earliest, claimed, limit = start, end, following.pop()
        start, end = (parts[0][0], parts[-1][1]) if parts else (end, end)
        if (text := string[start:end]).strip():
            start, end = end - len(text.lstrip()), start + len(text.rstrip())
            while start > claimed and not string[start - 1].isspace():
                start -= 1
            while end < limit and not string[end].isspace():
                end += 1
        start = max(start, earliest)
        end = max(start, end)
        spans.append((start, end))
    return spans
