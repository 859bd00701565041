"""Where the path starts."""

from weakref import WeakKeyDictionary

import numpy as np
import torch

from idg_lightning.backends.base import GradientBackend
from idg_lightning.backends.hardware import gradient_mode
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.errors import UserError

EARLY_SHARE = 0.05
SINGULAR_TRAVEL = 0.5
"""Zero is a singular baseline if the first layer goes more than this share of its way in `EARLY_SHARE` of the path."""

_automatic: WeakKeyDictionary[GradientBackend, str] = WeakKeyDictionary()


def resolve_baseline(backend: GradientBackend, name: str) -> str:
    """`auto` is `zero`, except for a model whose output jumps there. On ModernBERT `mask` converges best."""
    if name in ("pad", "mask", "unk") and name not in backend.special_ids:
        raise UserError(f"baseline={name} needs a {name} token, and this model has none. Use baseline=mean.")
    if name != "auto":
        return name
    if backend not in _automatic:
        regular = "mask" if "mask" in backend.special_ids else "mean"
        _automatic[backend] = regular if early_travel(backend) > SINGULAR_TRAVEL else "zero"
    return _automatic[backend]


def early_travel(backend: GradientBackend) -> float:
    """|h(early) - h(0)| / |h(1) - h(0)|, with h the direction of the first layer's output along the path from zero.

    Near 1 where a model normalises the bare word embedding, so that only its direction counts.
    """
    probe = backend.probe
    with gradient_mode(backend.device, False):
        start, end = path_ends(backend, probe.ids, probe.in_word, baseline_vector(backend, "zero"))
        points = torch.stack([start, start.lerp(end, EARLY_SHARE), end])
        states = backend.first_layer_at(TokenBatch.of([probe] * len(points)), points)
    at_start, early, at_end = torch.nn.functional.normalize(states[:, probe.in_word], dim=-1)
    return float((early - at_start).norm() / (at_end - at_start).norm())


def baseline_vector(backend: GradientBackend, name: str) -> torch.Tensor:
    name = resolve_baseline(backend, name)
    if name == "zero":
        return torch.zeros_like(backend.embed(np.array(0)))
    if name == "mean":
        return backend.mean_embedding()
    return backend.embed(np.array(backend.special_ids[name]))


def path_ends(
    backend: GradientBackend, ids: np.ndarray, in_word: np.ndarray, baseline: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The baseline and the input (..., tokens, dimensions). The tokenizer's own tokens are the same in both."""
    moves = torch.as_tensor(in_word[..., None], device=backend.device)
    embeddings = backend.embed(ids)
    return torch.where(moves, baseline, embeddings), embeddings
