"""Which nodes to run next. A candidate halves a gap, or redoes a bf16 node in fp32.

A candidate's gain is Σ_words the variance that it may remove from the word's integral · that variance's price.
"""

import numpy as np

from idg_lightning.scoring.quadrature.estimate import TINY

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
    errors = errors + TINY  # (words,)
    z_scores = (integrals / errors).clip(-MAX_Z_SCORE, MAX_Z_SCORE)
    doubt = np.exp(-(z_scores**2) / 2)
    size_price = 1 / (np.abs(integrals).sum() + TINY)
    sign_price = SIGN_WEIGHT * shares * doubt / errors
    return (size_price + sign_price) / errors


def noisy_gaps(nodes: np.ndarray, roughness: np.ndarray, miss_errors: np.ndarray, bf16_gaps: np.ndarray) -> np.ndarray:
    """By gap, whether its miss is likelier rounding than a spike: it is in bf16, narrow, and between smooth slopes.

    Halving such a gap would not end.
    """
    narrow = np.diff(nodes) < NARROW_GAP
    smooth = miss_errors.sum(1) > NOISY_MISS_RATIO * roughness.sum(1)
    return bf16_gaps & narrow & smooth


def halving_gains(gap_errors: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """By gap: Σ_words error² · price."""
    return gap_errors**2 @ prices


def redoing_gains(rounding: np.ndarray, prices: np.ndarray, noisy_gap_gains: np.ndarray) -> np.ndarray:
    """By node: (Σ_words (total² - (total - own)²) · price + the gains of the noisy gaps beside it) / FP32_COST.

    `own` is the node's rounding error in the word, and `total` is the sum of that over the nodes.
    """
    total = rounding.sum(0)  # (words,)
    variance_removed = rounding * (2 * total - rounding)  # (nodes, words)
    from_gaps_beside = np.convolve(noisy_gap_gains, [1, 1])  # (nodes,)
    return (variance_removed @ prices + from_gaps_beside) / FP32_COST


def best_candidates(gains: np.ndarray, n_nodes: int) -> np.ndarray:
    """The indices of one round's candidates, the largest gain first. Of equal gains the earlier is taken."""
    n_new = max(MIN_NEW_NODES, n_nodes // NODES_PER_NEW_NODE)
    return np.argsort(-gains, kind="stable")[:n_new]
