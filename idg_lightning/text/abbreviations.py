"""Which full stops belong to an abbreviation, an initial or an ordinal, and so end no sentence.

The lists are mostly English. The rules for initials and dotted acronyms hold in any script with capitals.
"""

import regex

CONTEXT = 20
"""Characters read on each side of a full stop: more than any pattern here can match."""


def _any_of(words: str) -> str:
    return "(?:" + "|".join(map(regex.escape, words.split())) + ")"


_NEVER_LAST = _any_of("mr mrs ms messrs mme mlle dr prof sra vs cf viz e.g i.e z.b bzw")
_SOMETIMES_LAST = _any_of(
    "etc approx dept govt inc ltd corp co bros jr sr st mt ft ave blvd lb lbs oz v "
    "gov sen rep pres gen col lt sgt capt rev jan feb apr aug sept oct nov dec usw"
)
_BEFORE_A_NUMBER = _any_of("no nos nr vol p pp ch fig eq sec art ca mar jun jul sep")
_MONTHS = _any_of(
    "January February March April June July August September October November December "
    "Januar Februar März Mai Juni Juli Oktober Dezember"
)
_FIRST_WORDS = _any_of(
    "I You He She It We They There This That These Those The A An My Your His Her Our Their "
    "And But So Then Now If No Not Nobody What Why How Who When Where Is Are Do Don't Go Please"
)
_START = r"(?<![\w'’*])"  # of a word, so that the T of DON'T is no initial

# What comes before the stop.
_TITLE = regex.compile(rf"{_START}{_NEVER_LAST} ?\Z", regex.IGNORECASE)  # data sets write "mr ."
_ABBREVIATION = regex.compile(rf"{_START}{_SOMETIMES_LAST}\Z", regex.IGNORECASE)
_NUMBER_LABEL = regex.compile(rf"{_START}{_BEFORE_A_NUMBER}\Z", regex.IGNORECASE)
_INITIAL = regex.compile(rf"{_START}(?!I)\p{{Lu}}\Z")
_ACRONYM_START = regex.compile(rf"{_START}(?:\p{{LC}}|Ph)\Z")
_ACRONYM = regex.compile(rf"{_START}(?:\p{{LC}}|Ph)\.\p{{LC}}\Z")
_ORDINAL = regex.compile(r"(?<![^\s(])\d{1,2}\Z")
_EARLIER_END = rf"(?<!{_START}(?:{_SOMETIMES_LAST}|{_BEFORE_A_NUMBER}))[.!?] "  # not that of Jan. 5
_LIST_NUMBER = regex.compile(rf"(?:\A|\n|{_EARLIER_END}) *\d{{1,2}}\Z", regex.IGNORECASE)

# What comes after it.
_LONE_LETTER = regex.compile(r"\p{LC}(?![\w'’])")
_DOMAIN = regex.compile(r"(?:com|org|net|edu|gov)\b")
_NUMBER = regex.compile(r" ?\d")
_AFTER_AN_ORDINAL = regex.compile(rf" ?(?:\p{{Ll}}|{_MONTHS}\b)")
_NEW_SENTENCE = regex.compile(rf"\s*[\"“(]?{_FIRST_WORDS}\b(?!\.)")


def continues_after(string: str, start: int, end: int) -> bool:
    """Whether the sentence goes on after the full stop, with any closing marks, at `string[start:end]`.

    >>> continues_after("the U.S. Army", 7, 8), continues_after("the U.S. It is", 7, 8)
    (True, False)
    """
    before = string[max(0, start - CONTEXT) : start]
    after = string[end : end + CONTEXT]
    if _TITLE.search(before) or _LIST_NUMBER.search(before) or _DOMAIN.match(after):
        return True
    if _ACRONYM_START.search(before) and _LONE_LETTER.match(after):  # the first stop of U.S.
        return True
    if _NUMBER_LABEL.search(before) and _NUMBER.match(after):  # No. 5
        return True
    if _ORDINAL.search(before):  # 5. Januar
        return bool(_AFTER_AN_ORDINAL.match(after))
    if _ABBREVIATION.search(before) or _ACRONYM.search(before) or _INITIAL.search(before):
        return not _NEW_SENTENCE.match(after)  # one stop may close both the abbreviation and the sentence
    return False
