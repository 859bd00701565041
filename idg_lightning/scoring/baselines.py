"""Where the path starts."""

from weakref import WeakKeyDictionary

import numpy as np
import torch

from idg_lightning.scoring.encoding import Encoded
from idg_lightning.scoring.network import own_modes
from idg_lightning.scoring.scorer import Scorer, row_of

_automatic: WeakKeyDictionary[Scorer, str] = WeakKeyDictionary()


def resolve_baseline(scorer: Scorer, name: str) -> str:
    """`auto` is `zero`, except for a model whose output jumps there. On ModernBERT `mask` converges best."""
    if name in ("pad", "mask", "unk"):
        scorer.special_id(name, "baseline", instead="mean")
    if name != "auto":
        return name
    if scorer not in _automatic:
        regular = "mask" if "mask" in scorer.special_ids else "mean"
        _automatic[scorer] = regular if early_travel(scorer) > 0.5 else "zero"
    return _automatic[scorer]


def early_travel(scorer: Scorer) -> float:
    """How much of its way the first layer's direction goes in the first twentieth of the path from zero.

    Near 1 where a model normalises the bare word embedding, so that only its direction counts.
    """
    probe, network = scorer.probe, scorer.exact
    with own_modes(scorer.device, gradients=False), network.every_token():
        start, end = path_ends(scorer, probe, baseline_vector(scorer, "zero"))
        points = torch.stack([start, start.lerp(end, 0.05), end])
        states = network([row_of(probe)] * 3, points, output_hidden_states=True).hidden_states[1]
    first, early, last = torch.nn.functional.normalize(states[:, probe.in_word], dim=-1)
    return float((early - first).norm() / (last - first).norm())


def baseline_vector(scorer: Scorer, name: str) -> torch.Tensor:
    network, name = scorer.exact, resolve_baseline(scorer, name)
    if name == "zero":
        return torch.zeros_like(network.embed(np.array(0)))
    if name == "mean":
        return network.mean_embedding
    return network.embed(np.array(scorer.special_ids[name]))


def path_ends(scorer: Scorer, encoded: Encoded, baseline: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The baseline and the input (tokens, dimensions). The tokenizer's own tokens are the same in both."""
    embeddings = scorer.exact.embed(encoded.ids)
    in_word = torch.as_tensor(encoded.in_word, device=scorer.device)
    return torch.where(in_word[:, None], baseline, embeddings), embeddings
