"""The one error that users are meant to see."""

from collections.abc import Collection
from textwrap import shorten


class UserError(ValueError):
    """Bad input. The message names the cause and the cure, and the commands show it without a traceback."""


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise UserError(f"{option}={value} is not known. Choose from: {', '.join(map(str, choices))}.")


def require_count(option: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise UserError(f"{option}={value} is not valid. Give a whole number of 1 or more.")


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote inside a message of ours."""
    return shorten((str(error).strip().splitlines() or [type(error).__name__])[0], 160, placeholder=" …")
