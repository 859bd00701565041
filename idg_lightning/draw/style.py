"""One look for every figure: colour-blind safe, with users' text drawn as it is."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from idg_lightning.formats import replacing
from idg_lightning.text.literal import literal

ASSETS = Path(__file__).with_name("assets")
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
"""Okabe and Ito's."""
GREY = "#8A8A8A"
TEXT_FONT = "DejaVu Sans"
FALLBACK_FONTS = ("Noto Emoji", "Noto Sans CJK JP", "Noto Sans CJK SC", "Droid Sans Fallback", "Arial Unicode MS")


@cache
def fonts() -> tuple[str, ...]:
    font_manager.fontManager.addfont(ASSETS / "NotoEmoji-Regular.ttf")
    installed = set(font_manager.get_font_names())
    return TEXT_FONT, *(name for name in FALLBACK_FONTS if name in installed)


@contextmanager
def style() -> Iterator[None]:
    settings: Any = {
        "font.family": list(fonts()),
        "font.size": 9,
        "text.parse_math": False,
        "text.usetex": False,
        "axes.prop_cycle": matplotlib.cycler(color=PALETTE),  # type: ignore[attr-defined]
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
        "legend.frameon": False,
        "legend.fontsize": 8,
        "pdf.fonttype": 42,
    }
    with matplotlib.rc_context(settings):
        yield


def panels(columns: int, rows: int = 1, width: float = 4.0, height: float = 3.0, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def drawable(text: str, families: Sequence[str] | None = None) -> str:
    """A character that no font has is spelled out, where it would otherwise be an empty box."""
    known = _coverage(tuple(families or fonts()))
    return "".join(character if known(character) else _spelled(character) for character in literal(text))


def save(figure: Figure, stem: Path) -> None:
    for kind, options in (("png", {"dpi": 150}), ("pdf", {"metadata": {"CreationDate": None}})):
        with replacing(stem.with_name(f"{stem.name}.{kind}")) as scratch:
            figure.savefig(scratch, format=kind, **options)  # type: ignore[arg-type]
        figure.set_layout_engine("none")  # the layout is done, and takes longer than the drawing


@cache
def _coverage(families: tuple[str, ...]) -> Callable[[str], bool]:
    codes = {code for name in families for code in FT2Font(font_manager.findfont(name)).get_charmap()}
    return lambda character: ord(character) in codes


def _spelled(character: str) -> str:
    name = unicodedata.name(character, "") if unicodedata.category(character) == "So" else ""
    return f":{name.lower()}:" if name else f"<U+{ord(character):04X}>"
