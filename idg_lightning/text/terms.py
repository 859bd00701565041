"""A list of terms, found in texts as whole words and swapped for each other."""

from collections.abc import Iterable

import regex

from idg_lightning.errors import UserError
from idg_lightning.text.words import LETTER, Text


class Terms:
    def __init__(self, terms: Iterable[str]) -> None:
        listed = [] if isinstance(terms, str) else list(terms)
        for term in listed:
            if not isinstance(term, str):
                raise UserError(f"A term must be a string, not {term!r}. Remove the blanks from the list.")
        typed = [" ".join(term.split()) for term in listed]
        self.terms = list({term.casefold(): term for term in typed if term}.values())
        if len(self.terms) < 2:
            raise UserError("A swap needs a list of two or more different terms, such as gay, tall, old.")
        self._longest_first = sorted(self.terms, key=len, reverse=True)
        choices = "|".join(f"({_pattern_of(term)})" for term in self._longest_first)
        self._pattern = regex.compile(choices, regex.IGNORECASE | regex.V1)

    def found_in(self, text: Text) -> list[str]:
        matches = (match for string in text.strings() for match in self._pattern.finditer(string))
        return list(dict.fromkeys(map(self._term_of, matches)))

    def swap(self, text: Text, old: str, new: str) -> Text:
        """With `new` wherever `old` stood, in capitals where it had them.

        >>> Terms(["tall", "old"]).swap(Text.split("Tall or TALL, not taller or old"), "tall", "old").string
        'Old or OLD, not taller or old'
        """

        def replacement(match: regex.Match[str]) -> str:
            return _in_case_of(match[0], old, new) if self._term_of(match) == old else match[0]

        sides = [Text.split(self._pattern.sub(replacement, string)) for string in text.strings()]
        return Text.pair(*sides) if text.is_pair else sides[0]

    def require_in(self, texts: Iterable[Text]) -> None:
        if not any(map(self.found_in, texts)):
            raise UserError(f"No text has any of the terms {', '.join(self.terms)}. Give terms that the texts use.")

    def _term_of(self, match: regex.Match[str]) -> str:
        assert match.lastindex is not None
        return self._longest_first[match.lastindex - 1]


def _pattern_of(term: str) -> str:
    """No letter may continue it, but in a script without spaces. Nor may the n't of can't."""
    words = r"\s+".join(map(regex.escape, term.split()))
    before = f"(?<!{LETTER})" if regex.match(LETTER, term[0], regex.V1) else ""
    after = f"(?!{LETTER}|['’]t)" if regex.match(LETTER, term[-1], regex.V1) else ""
    return before + words + after


def _in_case_of(found: str, old: str, new: str) -> str:
    """Capitals that the old term has as it is listed are its own, and are not passed on."""
    if found.isupper() and len(found) > 1 and not old.isupper():
        return new.upper()
    return new[0].upper() + new[1:] if found[0].isupper() and not old[0].isupper() else new
