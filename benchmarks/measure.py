"""Running one contender in a process of its own."""

import multiprocessing
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
import torch

multiprocessing.set_forkserver_preload(["benchmarks.ours", "benchmarks.peers", "transformers.modeling_utils"])


@dataclass
class Result:
    seconds: float
    operations: float = 0.0
    """Floating-point operations in the linear layers."""
    scores: list[list[float]] = field(default_factory=list)
    converged: list[bool] = field(default_factory=list)
    tolerance: float = 0.0
    calls: float = 0.0
    gigabytes: float = 0.0
    shares: dict[str, float] = field(default_factory=dict)


def isolated(work: Callable[..., Result], *arguments: Any, fresh: bool = False, **options: Any) -> Result:
    """So that peak memory is its own. A `fresh` process has imported nothing yet."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn" if fresh else "forkserver")) as pool:
        return pool.submit(_with_memory, work, *arguments, **options).result()


def _with_memory(work: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    result = work(*arguments, **options)
    result.gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return result


def matrix_rate(dtype: torch.dtype) -> float:
    """Operations a second of the fastest kernel at hand, on BERT-base's widest product.

    The fastest tenth of five seconds, since a shared machine has slow spells.
    """
    from idg_lightning.backends.linear import FrozenLinear

    layer, rows = FrozenLinear(torch.randn(3072, 768), None, dtype), torch.randn(1024, 768).to(dtype)
    layer.pack()
    times, end = [], perf_counter() + 5
    while (start := perf_counter()) < end:
        layer(rows)
        times.append(perf_counter() - start)
    return 2 * 1024 * 768 * 3072 / float(np.percentile(times, 10))


def errors(result: Result, reference: list[list[float]]) -> np.ndarray:
    """The relative L1 error of each text's signed word scores."""
    pairs = zip(result.scores, reference, strict=False)
    return np.array([np.abs(np.subtract(ours, exact)).sum() / np.abs(exact).sum() for ours, exact in pairs])
