"""The second stage: the probabilities under the word masks that the metrics ask for."""

from collections.abc import Sequence

import numpy as np

from idg_lightning.backends.base import Backend
from idg_lightning.evaluation.posts import Cache, ExplainedPost, MaskedProbabilities
from idg_lightning.evaluation.protocol import EvaluationProtocol
from idg_lightning.metrics.faithfulness import Probability
from idg_lightning.metrics.normalised import limits
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.masks import masked_outputs

DECIMALS = 7
"""About fp32's. Fresh values are rounded as stored ones are, so that a cache changes no result."""


def probabilities_under_masks(
    backend: Backend, posts: Sequence[ExplainedPost], masks: Sequence[np.ndarray], removal: str, cache: Cache
) -> list[MaskedProbabilities]:
    """For each post and its masks (masks, words). Only those that the cache lacks are run."""
    results = [cache.known_masks(one.post) for one in posts]
    cache.keep_masks(_run_lacking(backend, posts, masks, results, removal))
    return results


def search_limits(
    backend: Backend, explained: ExplainedPost, known: MaskedProbabilities, protocol: EvaluationProtocol, cache: Cache
) -> np.ndarray:
    """The limits of normalised faithfulness. Each step's masks follow from the last one's, and are added to `known`."""
    n_known = len(known)

    def probability(masks: np.ndarray) -> np.ndarray:
        _run_lacking(backend, [explained], [masks], [known], protocol.removal)
        return np.nan_to_num(looking_up(known)(masks).astype(float))  # a None fails the post afterwards

    found = limits(explained.outcome.encoded.n_seen, probability, protocol.top)
    if len(known) > n_known:
        cache.keep_masks({explained.post.id: known})
    return found


def _run_lacking(
    backend: Backend,
    posts: Sequence[ExplainedPost],
    masks: Sequence[np.ndarray],
    results: Sequence[MaskedProbabilities],
    removal: str,
) -> dict[str, MaskedProbabilities]:
    """Fill in `results`, and give those that grew, by post."""
    lacking = []
    for explained, own_masks, known in zip(posts, masks, results, strict=True):
        new = {key: mask for key, mask in zip(mask_keys(own_masks), own_masks, strict=True) if key not in known}
        if new:
            assert explained.outcome.target is not None
            case = Case(explained.outcome.encoded, explained.outcome.target, explained.post.id)
            lacking.append((case, new, known))

    cases = [case for case, _, _ in lacking]
    new_masks = [np.array(list(new.values())) for _, new, _ in lacking]
    outputs = masked_outputs(backend, cases, new_masks, removal, "probability")
    for (_, new, known), probabilities in zip(lacking, outputs, strict=True):
        for key, probability in zip(new, probabilities.round(DECIMALS).tolist(), strict=True):
            known[key] = probability if np.isfinite(probability) else None
    return {str(case.id): known for case, _, known in lacking}


def looking_up(known: MaskedProbabilities) -> Probability:
    return lambda masks: np.array([known[key] for key in mask_keys(masks)])


def mask_keys(masks: np.ndarray) -> list[str]:
    """The kept words as packed bits, in hexadecimal.

    >>> mask_keys(np.array([[True, False, True]]))
    ['a0']
    """
    return [row.tobytes().hex() for row in np.packbits(masks, axis=1)]
