"""A file's bytes as lines of text."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from idg_lightning.errors import UserError


def format_of(path: Path) -> str:
    """
    >>> format_of(Path("Posts.CSV.gz"))
    '.csv'
    """
    return Path(path.name.lower().removesuffix(".gz")).suffix


def lines_of(path: Path) -> Iterator[str]:
    """Lines with their endings as written, since a rationale's offsets count those inside a text."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError:
        raise UserError(f"{path.name} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8').") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path.name} is not a whole gzip file ({error}). Download or compress it again.") from error
