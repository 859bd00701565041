"""Running one contender in a process of its own."""

import multiprocessing
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import torch

from idg_lightning.backends.hardware import HALF_DTYPES
from idg_lightning.backends.linear import FrozenLinear
from idg_lightning.text.words import Text

multiprocessing.set_forkserver_preload(["benchmarks.ours", "benchmarks.peers", "transformers.modeling_utils"])

Scores = list[list[float]]
"""By text and word."""

DTYPES = {"32": torch.float32, **HALF_DTYPES}
RATE_ROWS = {"cpu": 1024, "cuda": 32768}
RATE_SECONDS = 2


class Work(NamedTuple):
    """What every contender gets."""

    model: str
    device: str
    texts: tuple[Text, ...]


@dataclass
class Result:
    seconds: float
    precision: str = "32"
    scores: dict[str, Scores] = field(default_factory=dict)
    """By method."""
    calls: float = 0.0
    """A text's nodes, masks or passes."""
    operations: float = 0.0
    """Floating-point operations in the linear layers."""
    outside: float = 0.0
    """The seconds in which no batch was running."""
    gigabytes: float = 0.0


def isolated(work: Callable[..., Any], *arguments: Any, fresh: bool = False, **options: Any) -> Any:
    """So that peak memory is its own. A `fresh` process has imported nothing yet."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn" if fresh else "forkserver")) as pool:
        return pool.submit(_with_memory, work, *arguments, **options).result()


def _with_memory(work: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    result = work(*arguments, **options)
    if isinstance(result, Result):
        result.gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return result


def clock(device: str) -> float:
    """Once the device has done all that it was given."""
    if device != "cpu":
        torch.accelerator.synchronize(device)
    return perf_counter()


def matrix_rate(device: str, precision: str) -> float:
    """Operations a second of the fastest kernel at hand, on BERT-base's widest product.

    The fastest tenth of the tries, since a shared machine has slow spells.
    """
    dtype = DTYPES[precision]
    rows = torch.randn(RATE_ROWS[torch.device(device).type], 768, device=device).to(dtype)
    layer = FrozenLinear(torch.randn(3072, 768, device=device), None, dtype)
    layer.pack()
    times = []
    end = clock(device) + RATE_SECONDS
    while (start := clock(device)) < end:
        layer(rows)
        times.append(clock(device) - start)
    return 2 * len(rows) * layer.weight.numel() / float(np.percentile(times, 10))


def errors(scores: Scores, reference: Scores) -> np.ndarray:
    """The relative L1 error of each text's signed word scores."""
    pairs = zip(scores, reference, strict=True)
    return np.array([np.abs(np.subtract(ours, exact)).sum() / np.abs(exact).sum() for ours, exact in pairs])
