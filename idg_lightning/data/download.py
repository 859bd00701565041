"""Files fetched once into the cache."""

from collections.abc import Callable
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from urllib.request import urlopen

from idg_lightning.errors import UserError, first_line
from idg_lightning.formats import cache_folder, write_atomically


def download(url: str, name: str, is_intact: Callable[[bytes], bool], cure: str) -> Path:
    path = cache_folder() / name
    if not path.exists():
        try:
            with urlopen(url, timeout=10) as response:
                content = response.read()
        except IncompleteRead as error:
            raise UserError(f"The download from {url} was cut off. Run the command again. {cure}") from error
        except (OSError, HTTPException) as error:
            raise UserError(f"Cannot download {url} ({first_line(error)}). {cure}") from error
        if not is_intact(content):
            raise UserError(f"The download from {url} is not the expected file. {cure}")
        write_atomically(path, content)
    return path
