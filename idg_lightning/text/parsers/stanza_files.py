"""Stanza saves its models in torch's first file format, which torch 2.16 no longer reads with `weights_only`."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from idg_lightning.patching import replaced


@contextmanager
def reading_stanza_files() -> Iterator[None]:
    """Inside, such a file is read as earlier releases read it: by the unpickler that takes tensors and no code."""
    import torch

    torch_load = torch.load

    def load(file: Any, *arguments: Any, **options: Any) -> Any:
        if torch.__version__ < "2.16" or not isinstance(file, str | Path) or zipfile.is_zipfile(file):
            return torch_load(file, *arguments, **options)
        contents = io.BytesIO(Path(file).read_bytes())  # given a real file, torch would try to unpack it as a tar
        options.update(weights_only=False, pickle_module=_tensors_only())
        return torch_load(contents, *arguments, **options)

    with replaced(torch, "load", load):
        yield


def _tensors_only() -> SimpleNamespace:
    from torch._weights_only_unpickler import Unpickler, load

    return SimpleNamespace(__name__="tensors_only", Unpickler=Unpickler, load=load)
