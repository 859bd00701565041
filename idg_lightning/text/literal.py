"""Users' text, shown rather than obeyed."""

import re

_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def literal(text: str) -> str:
    r"""Spell out control and direction codes, and turn line breaks and tabs into spaces.

    >>> print(literal("a\x1b[31m\nb"))
    a\x1b[31m b
    """
    return _ACTIVE.sub(lambda code: " " if code[0] in "\t\n\r" else ascii(code[0])[1:-1], text)


def literal_lines(text: str) -> str:
    """As `literal`, but the line breaks stay."""
    return "\n".join(map(literal, re.split(r"\r\n?|\n", text))) if _ACTIVE.search(text) else text
