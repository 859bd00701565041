"""A progress bar for people, which stays out of logs and pipes."""

import sys

from tqdm import tqdm


def progress_bar(n_texts: int, task: str, show: bool | None = None) -> tqdm:
    """By default it shows for several texts, in a terminal or a notebook. It is plain text, which needs no widgets."""
    if show is None:
        show = n_texts > 1 and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    return tqdm(total=n_texts, desc=task, unit="text", disable=not show)
