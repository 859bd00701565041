"""AttnLRP's relevance: one pass forward and back, in the form of a path integral of one node."""

from collections.abc import Sequence

import numpy as np
import torch

from idg_lightning.backends.base import Backend, GradientBackend
from idg_lightning.backends.tokens import TokenBatch
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.integral import Integral, Words

RELEVANCE_PASSES = 2
"""A backward pass costs about as much as a forward pass."""


def relevance(backend: GradientBackend, cases: Sequence[Case], output: str) -> list[Integral]:
    """G is the gradient under the rules, and z the word embedding. Methods share it."""
    if new := [case for case in cases if output not in case.relevance]:
        words = Words([case.encoded for case in new])
        by_token = _sums_by_token(backend, new, output)
        failed = np.flatnonzero(~np.isfinite(by_token).all((0, 2)))
        if len(failed) and (wide := backend.with_full_range()) is not backend:  # or it would misguide a search
            redone = _sums_by_token(wide.with_gradients("lrp"), [new[row] for row in failed], output)
            by_token[:, failed, : redone.shape[2]] = redone
        products, squared_lengths = (words.sum(sums, np.arange(len(new))) for sums in by_token)
        for row, (case, n_words) in enumerate(zip(new, words.counts, strict=True)):
            case.relevance[output] = Integral(products[row, :n_words], squared_lengths[row, :n_words], error=0, nodes=1)
    return [case.relevance[output] for case in cases]


def has_relevance(backend: Backend) -> bool:
    return isinstance(backend, GradientBackend) and backend.why_no_relevance() is None


def word_relevance(backend: Backend, cases: Sequence[Case], output: str) -> Sequence[np.ndarray | None]:
    """As a guide for searches, which do without one for a model that has none."""
    if not has_relevance(backend):
        return [None] * len(cases)
    return [integral.products for integral in relevance(backend.with_gradients("lrp"), cases, output)]


def _sums_by_token(backend: GradientBackend, cases: Sequence[Case], output: str) -> np.ndarray:
    """G · z and z · z (2, cases, tokens), read back from the device once."""
    tokens = TokenBatch.of([case.encoded for case in cases])
    targets = np.array([case.target for case in cases])
    batches: list[tuple[np.ndarray, torch.Tensor]] = []

    def work(rows: np.ndarray) -> None:
        batch = tokens.take(rows)
        own_targets = torch.as_tensor(targets[rows], device=backend.device)
        embeddings = backend.embed(batch.contents).requires_grad_()
        outputs = backend.head.output(backend.logits_for_relevance(batch, embeddings), own_targets, output)
        (gradients,) = torch.autograd.grad(outputs.sum(), embeddings)
        steps = embeddings.detach()
        sums = torch.stack([(gradients * steps).sum(2), steps.square().sum(2)])
        batches.append((rows, torch.nn.functional.pad(sums, (0, tokens.ids.shape[1] - sums.shape[2]))))

    backend.in_batches(tokens.lengths, work)
    order = np.argsort(np.concatenate([rows for rows, _ in batches]))
    return torch.cat([sums for _, sums in batches], 1).cpu().numpy()[:, order]
