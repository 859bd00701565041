"""Which nodes to run next. A candidate halves a gap, or redoes a 16-bit node in fp32.

A candidate's gain is Σ_words the variance that it may remove from the word's integral · that variance's price.
The first axis of every array is the path.
"""

import numpy as np

from idg_lightning.scoring.quadrature.estimate import TINY
from idg_lightning.scoring.quadrature.rules import sum_of_ends

SIGN_WEIGHT = 0.8
"""Of a doubtful sign against the relative error. It is about 2 / √(2π): times the doubt, twice a normal density."""
MAX_Z_SCORE = 30
"""No sign is in doubt this many standard errors from 0. The bound keeps the doubt from underflowing."""
NARROW_GAP = 0.03
"""As a share of the path. Only in a narrower gap is a miss put down to rounding."""
NOISY_MISS_RATIO = 8
"""The slopes count as smooth where the miss's error is over this many times the roughness's."""
FP32_COST = 2.1
"""Of a node, against one in bf16. Matrix products on Zen 5 cores ran at 831 GFLOPS in bf16 and 399 in fp32."""
MIN_NEW_NODES = 2
NODES_PER_NEW_NODE = 10
"""A round adds a tenth to the nodes, once that exceeds MIN_NEW_NODES, to keep the rounds few."""


def variance_prices(integrals: np.ndarray, errors: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """By word, what a unit of variance costs: (1 / Σ |integral| + SIGN_WEIGHT · share · doubt / error) / error.

    The two terms are what a unit of the standard error costs in the relative error and in wrong signs, with
    doubt = exp(-z² / 2) and z = integral / error. The last division turns that into a cost per unit of variance.
    """
    errors = errors + TINY  # (paths, words)
    z_scores = (integrals / errors).clip(-MAX_Z_SCORE, MAX_Z_SCORE)
    doubt = np.exp(-(z_scores**2) / 2)
    size_price = 1 / (np.abs(integrals).sum(1, keepdims=True) + TINY)
    sign_price = SIGN_WEIGHT * shares * doubt / errors
    return (size_price + sign_price) / errors


def noisy_gaps(widths: np.ndarray, roughness: np.ndarray, miss_errors: np.ndarray, rounded: np.ndarray) -> np.ndarray:
    """By gap, whether its miss is likelier rounding than a spike: it is rounded, narrow, and between smooth slopes.

    Halving such a gap would not end.
    """
    narrow = widths < NARROW_GAP
    smooth = miss_errors.sum(2) > NOISY_MISS_RATIO * roughness.sum(2)
    return rounded & narrow & smooth


def halving_gains(gap_errors: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """By gap: Σ_words error² · price."""
    return _priced(gap_errors**2, prices)


def redoing_gains(rounding: np.ndarray, prices: np.ndarray, noisy_gap_gains: np.ndarray) -> np.ndarray:
    """By node: (Σ_words (total² - (total - own)²) · price + the gains of the noisy gaps beside it) / FP32_COST.

    `own` is the node's rounding error in the word, and `total` is the sum of that over the nodes.
    """
    total = rounding.sum(1, keepdims=True)  # (paths, 1, words)
    variance_removed = rounding * (2 * total - rounding)  # (paths, nodes, words)
    from_gaps_beside = sum_of_ends(np.pad(noisy_gap_gains, [(0, 0), (1, 1)]))  # (paths, nodes)
    return (_priced(variance_removed, prices) + from_gaps_beside) / FP32_COST


def round_size(n_runs: int) -> int:
    return max(MIN_NEW_NODES, n_runs // NODES_PER_NEW_NODE)


def best_candidates(gains: np.ndarray, count: int) -> np.ndarray:
    """Their indices, the largest gain first. Of equal gains the earlier is taken."""
    return np.argsort(-gains, axis=1, kind="stable")[:, :count]


def _priced(variances: np.ndarray, prices: np.ndarray) -> np.ndarray:
    return (variances @ prices[:, :, None])[:, :, 0]
