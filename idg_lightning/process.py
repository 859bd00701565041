"""How the commands start and end. The Python API leaves the process alone."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from idg_lightning.errors import UserError
from idg_lightning.text.literal import literal


def prepare_process() -> None:
    """Call before torch is imported."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages: a tenth of a CPU step goes to page faults
    # oneDNN keeps a kernel for every batch shape, and a thousand of them pin gigabytes of freed heap.
    for name in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def starting_up() -> Iterator[None]:
    """Around imports and loading. They make a million objects that all stay, and which no collection need visit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(_let_triton_be_collected)


def _let_triton_be_collected() -> None:
    """Or it prints a page about leaked objects. This costs a second at exit, which torch's CPU build is spared."""
    if "triton" in sys.modules:
        gc.unfreeze()


@contextmanager
def exit_cleanly() -> Iterator[None]:
    """Exit with 2 on bad input, 1 on a system error and 130 on Ctrl-C, each with one line and no traceback."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (UserError, OSError) as error:
        print(f"error: {literal(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
