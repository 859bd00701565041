"""Fonts for users' text: matplotlib's own, the bundled emoji, and whichever installed font has a missing character."""

import unicodedata
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from idg_lightning.text.literal import literal

EMOJI_FILE = Path(__file__).with_name("assets") / "NotoEmoji-Regular.ttf"
OWN_FONTS = ("DejaVu Sans", "Noto Emoji")
REGULAR_WEIGHT = 400


@cache
def own_fonts() -> tuple[str, ...]:
    font_manager.fontManager.addfont(EMOJI_FILE)
    return OWN_FONTS


def drawable(text: str) -> str:
    """Call it inside `style`, to whose fonts it adds those that the text needs.

    A character that no font has is spelled out, where it would otherwise be an empty box.
    """
    characters = []
    for character in literal(text):
        family = _family_with(character)
        families = matplotlib.rcParams["font.family"]
        if family and family not in families:
            matplotlib.rcParams["font.family"] = [*families, family]
        characters.append(character if family else _spelled(character))
    return "".join(characters)


@cache
def _family_with(character: str) -> str | None:
    for family in own_fonts():
        if _has(str(font_manager.findfont(family)), character):
            return family
    for entry in _installed():
        if _has(entry.fname, character):
            if entry.name not in font_manager.get_font_names():
                font_manager.fontManager.addfont(entry.fname)
            return entry.name
    return None


@cache
def _installed() -> list[font_manager.FontEntry]:
    """The plainest first. matplotlib's own list lacks the fonts that came after its first use."""
    entries = []
    for path in sorted(font_manager.findSystemFonts()):
        try:
            entry = font_manager.ttfFontProperty(FT2Font(path))
        except OSError, RuntimeError:  # such as a font of bitmaps, which matplotlib cannot draw
            continue
        if "LastResort" not in entry.name.replace(" ", ""):  # it has boxes for all
            entries.append(entry)
    return sorted(
        entries, key=lambda one: (one.style != "normal", one.weight != REGULAR_WEIGHT, "Sans" not in one.name)
    )


def _has(path: str, character: str) -> bool:
    return ord(character) in _characters_of(path)


@cache
def _characters_of(path: str) -> frozenset[int]:
    return frozenset(FT2Font(path).get_charmap())


def _spelled(character: str) -> str:
    name = unicodedata.name(character, "") if unicodedata.category(character) == "So" else ""
    return f":{name.lower()}:" if name else f"<U+{ord(character):04X}>"
