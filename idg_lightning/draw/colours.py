"""One scale for every picture: orange for the explained class, and blue against it."""

from functools import lru_cache
from math import copysign, sqrt

FOR = (202, 78, 22)
AGAINST = (24, 104, 176)
MARKED = (0, 158, 115)
"""For a human rationale, which speaks for the true class, whichever is explained."""
NEUTRAL = (245, 245, 243)
INK = "#1a1a1a"
SHADES = 40
"""On each side of neutral."""
WHITE_INK_FROM = 0.78
"""The strength of fill from which white reads better than black."""
MOST_OPAQUE = 0.72
"""Of a tint. Dark text on a light page, and light text on a dark one, can still be read through it."""

FULL_COLOUR = {"log_odds": 5.0, "logit": 5.0, "probability": 0.5}
"""The push that takes a model from undecided to sure. Smaller pushes stay pale, whatever the text's largest is."""


def shade_of(share: float) -> int:
    """From -SHADES to SHADES, for a share of the full-colour push. The square root keeps small pushes visible."""
    return round(copysign(sqrt(min(abs(share), 1)), share) * SHADES)


@lru_cache
def fill_and_ink(shade: int) -> tuple[str, str]:
    strength = abs(shade) / SHADES
    full = FOR if shade > 0 else AGAINST
    channels = [round(pale + (strong - pale) * strength) for pale, strong in zip(NEUTRAL, full, strict=True)]
    return f"#{bytes(channels).hex()}", "#ffffff" if strength > WHITE_INK_FROM else INK


@lru_cache
def tint(shade: int, colour: tuple[int, int, int] = FOR) -> str:
    """Translucent, so that it suits a page of any theme."""
    opacity = round(255 * MOST_OPAQUE * abs(shade) / SHADES)
    return f"#{bytes([*(colour if shade > 0 else AGAINST), opacity]).hex()}"
