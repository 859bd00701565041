"""How wrong each word's integral may be. The first axis of every array is the path.

Error has three sources: slopes too rough for the spline, spikes that fall between two nodes, and the rounding of
nodes that ran in 16 bits.
"""

from typing import NamedTuple

import numpy as np
import torch

from idg_lightning.scoring.quadrature.rules import Splines, sum_of_ends

CALIBRATION = 0.35
"""Scales the local indicators so that about nine true errors in ten lie under their estimate.
It was calibrated with BERT-base on HateXplain's validation posts."""
TYPICAL_ERROR_RATIO = 0.72
"""From such an estimate to the typical error."""
ROUGHNESS_DIVISOR = 24
"""On even nodes h apart, it makes the roughness of a slope f about h⁵ |f''''| / 72 before calibration."""
MIN_SPLINE_NODES = 4
"""The fewest nodes that determine a cubic. With fewer, the error is not estimated."""
UNKNOWN_ERROR_RATIO = 2
"""The error that is then assumed, as a multiple of the mean size of the word's slopes."""
WRONG_SIGN_COST = 2
"""A value v with the wrong sign is 2 |v| from the right one."""
TINY = 1e-30
"""Keeps a divisor from being 0."""


class Noise(NamedTuple):
    """The standard errors that a precision leaves."""

    slope: float
    """As a share of the slope's size."""
    output: float
    """As a share of the output's size and its slopes' together."""


NOISE = {"32": Noise(0, 0), "bf16": Noise(0.012, 0.0005), "fp16": Noise(0.012 / 8, 0.0005 / 8)}
"""The least that is assumed. bf16's was measured on BERT-base, and fp16 has three more bits."""


def roughness_errors(splines: Splines, slopes: np.ndarray) -> np.ndarray:
    """By gap and word, the fourth difference: CALIBRATION · (left jump + right jump) · width⁴ / ROUGHNESS_DIVISOR.

    A jump is the size of the change in the spline's cubic coefficient at a node.
    """
    widths = splines.widths[:, :, None]  # (paths, gaps, 1)
    cubic_coefficients = np.diff(splines.curvatures(slopes), axis=1) / (6 * widths)  # (paths, gaps, words)
    inner_jumps = np.abs(np.diff(cubic_coefficients, axis=1))  # (paths, nodes - 2, words)
    jumps = np.concatenate([inner_jumps[:, :1], inner_jumps, inner_jumps[:, -1:]], 1)
    return sum_of_ends(jumps) * (CALIBRATION * widths**4 / ROUGHNESS_DIVISOR)


def output_misses(
    splines: Splines, outputs: np.ndarray, slopes: np.ndarray, rounded_gaps: np.ndarray, noise: Noise
) -> np.ndarray:
    """By gap: miss = the change in the output across it - Σ_words the spline's integral across it.

    A miss reveals a spike between two nodes. Both ends are read in one precision, since the two precisions are
    offset from each other. In 16 bits, only the part of a miss that exceeds the noise at its two ends counts.
    """
    integrals = splines.gap_integrals(slopes.sum(2, keepdims=True))[:, :, 0]  # (paths, gaps)
    rounded_outputs = outputs[:, :, 0]
    rounded_misses = np.diff(rounded_outputs) - integrals
    exact_misses = np.diff(outputs[:, :, 1]) - integrals
    gap_noise = sum_of_ends(noise.output * (np.abs(rounded_outputs) + np.abs(slopes).sum(2)))
    beyond_noise = rounded_misses - rounded_misses.clip(-gap_noise, gap_noise)
    return np.where(rounded_gaps, beyond_noise, exact_misses)


def miss_errors(misses: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """By gap and word: scale · |miss| · the word's share of the slopes' sizes at the gap's ends.

    scale = max(CALIBRATION, |Σ misses| / ‖misses‖₂). Neighbouring gaps' misses mostly cancel, and what is left of
    their sum is certain error, so the scaled misses' norm is never less than that.
    """
    uncancelled = np.abs(misses.sum(1)) / (np.linalg.norm(misses, axis=1) + TINY)  # (paths,)
    scaled = np.maximum(CALIBRATION, uncancelled)[:, None] * np.abs(misses)
    activity = sum_of_ends(np.abs(slopes)) + TINY  # (paths, gaps, words)
    return activity * (scaled / activity.sum(2))[:, :, None]


def rounding_errors(weights: np.ndarray, slopes: np.ndarray, rounded_nodes: np.ndarray, noise: Noise) -> np.ndarray:
    """By node and word: the slopes' noise · |weight · slope| at a node in 16 bits, and 0 at one in fp32."""
    return np.abs((noise.slope * weights * rounded_nodes)[:, :, None] * slopes)


def value_shares(weights: np.ndarray, slopes: np.ndarray, gradient_sizes: np.ndarray) -> np.ndarray:
    """By word: its share of Σ_nodes |weight| · ‖gradient‖₁, among the words that have a slope anywhere.

    This is about its share of IDG's value, known without keeping the gradients.
    """
    sizes = weighted_sum(np.abs(weights), gradient_sizes) * slopes.any(1)  # (paths, words)
    return sizes / (sizes.sum(1, keepdims=True) + TINY)


def standard_errors(by_gap: np.ndarray, rounding: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """By word: √(max(own, share · Σ_words own)² + (Σ_nodes rounding)²), with own = √(Σ_gaps error²).

    A word can look smooth by chance while its large gradient still meets what the nodes missed. So it bears at least
    its value's share of all words' error.
    """
    own = np.linalg.norm(by_gap, axis=1)  # (paths, words)
    discretisation = np.maximum(own, own.sum(1, keepdims=True) * shares)
    return np.hypot(discretisation, rounding.sum(1))


def unknown_errors(slopes: np.ndarray) -> np.ndarray:
    """By word, where the nodes are too few to vouch for anything."""
    return UNKNOWN_ERROR_RATIO * np.abs(slopes).mean(1)


def relative_error(integrals: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The expected relative L1 error: TYPICAL_ERROR_RATIO · Σ error / Σ |integral|."""
    return TYPICAL_ERROR_RATIO * errors.sum(1) / (np.abs(integrals).sum(1) + TINY)


def sign_error(integrals: np.ndarray, errors: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Σ_words WRONG_SIGN_COST · share · Φ(-|integral| / error), with Φ the normal distribution function."""
    z_scores = torch.from_numpy(np.abs(integrals) / (errors + TINY))  # (paths, words)
    chance_of_wrong_sign = torch.special.ndtr(-z_scores).numpy()
    return WRONG_SIGN_COST * (shares * chance_of_wrong_sign).sum(1)


def weighted_sum(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """By path and column, from weights (paths, nodes) and values (paths, nodes, columns)."""
    return (weights[:, None] @ values)[:, 0]
