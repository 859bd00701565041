"""How wrong each word's integral may be.

Error has three sources: slopes too rough for the spline, spikes that fall between two nodes, and bf16's rounding.
"""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtr

CALIBRATION = 0.35
"""Scales the local indicators so that about nine true errors in ten lie under their estimate.
It was calibrated with BERT-base on HateXplain's validation posts."""
TYPICAL_ERROR_RATIO = 0.72
"""From such an estimate to the typical error."""
ROUGHNESS_DIVISOR = 24
"""On even nodes h apart, it makes the roughness of a slope f about h⁵ |f''''| / 72 before calibration."""
BF16_SLOPE_NOISE = 0.012
"""The standard error that bf16 leaves in a word's slope, as a share of its size. Measured on BERT-base."""
BF16_OUTPUT_NOISE = 0.0005
"""The same for the output, as a share of its size and its slopes' together."""
MIN_SPLINE_NODES = 4
"""The fewest nodes that determine a cubic. With fewer, the error is not estimated."""
UNKNOWN_ERROR_RATIO = 2
"""The error that is then assumed, as a multiple of the mean size of the word's slopes."""
WRONG_SIGN_COST = 2
"""A value v with the wrong sign is 2 |v| from the right one."""
TINY = 1e-30
"""Keeps a divisor from being 0."""


def roughness_errors(spline: CubicSpline) -> np.ndarray:
    """By gap and word, the fourth difference: CALIBRATION · (left jump + right jump) · width⁴ / ROUGHNESS_DIVISOR.

    A jump is the size of the change in the spline's cubic coefficient at a node.
    """
    cubic_coefficients = spline.c[0]  # (gaps, words)
    inner_jumps = np.abs(np.diff(cubic_coefficients, axis=0))  # (nodes - 2, words)
    jumps = np.vstack([inner_jumps[0], inner_jumps, inner_jumps[-1]])  # (nodes, words)
    widths = np.diff(spline.x)[:, None]  # (gaps, 1)
    return CALIBRATION * (_sum_of_ends(jumps) * widths**4 / ROUGHNESS_DIVISOR)


def output_misses(spline: CubicSpline, outputs: np.ndarray, slopes: np.ndarray, bf16_gaps: np.ndarray) -> np.ndarray:
    """By gap: miss = the change in the output across it - Σ_words the spline's integral across it.

    A miss reveals a spike between two nodes. Both ends are read in one precision, since the two precisions are
    offset from each other. In bf16, only the part of a miss that exceeds the noise at its two ends counts.
    """
    integral_so_far = spline.antiderivative()(spline.x).sum(1)  # (nodes,)
    bf16_outputs, fp32_outputs = outputs.T  # (nodes,) each
    bf16_misses = np.diff(bf16_outputs - integral_so_far)  # (gaps,)
    fp32_misses = np.diff(fp32_outputs - integral_so_far)
    node_noise = BF16_OUTPUT_NOISE * (np.abs(bf16_outputs) + np.abs(slopes).sum(1))
    gap_noise = _sum_of_ends(node_noise)
    beyond_noise = bf16_misses - bf16_misses.clip(-gap_noise, gap_noise)
    return np.where(bf16_gaps, beyond_noise, fp32_misses)


def miss_errors(misses: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """By gap and word: scale · |miss| · the word's share of the slopes' sizes at the gap's ends.

    scale = max(CALIBRATION, |Σ misses| / ‖misses‖₂). Neighbouring gaps' misses mostly cancel, and what is left of
    their sum is certain error, so the scaled misses' norm is never less than that.
    """
    uncancelled = abs(misses.sum()) / (np.linalg.norm(misses) + TINY)
    scale = max(CALIBRATION, uncancelled)
    activity = _sum_of_ends(np.abs(slopes)) + TINY  # (gaps, words)
    return scale * np.abs(misses)[:, None] * activity / activity.sum(1, keepdims=True)


def rounding_errors(weights: np.ndarray, slopes: np.ndarray, bf16_nodes: np.ndarray) -> np.ndarray:
    """By node and word: BF16_SLOPE_NOISE · |weight · slope| at a node in bf16, and 0 at one in fp32."""
    bf16_weights = weights * bf16_nodes  # (nodes,)
    return BF16_SLOPE_NOISE * np.abs(bf16_weights[:, None] * slopes)


def value_shares(weights: np.ndarray, slopes: np.ndarray, gradient_sizes: np.ndarray) -> np.ndarray:
    """By word: its share of Σ_nodes |weight| · ‖gradient‖₁, among the words that have a slope anywhere.

    This is about its share of IDG's value, known without reading the gradients back from the device.
    """
    sizes = (np.abs(weights) @ gradient_sizes) * slopes.any(0)  # (words,)
    return sizes / (sizes.sum() + TINY)


def standard_errors(by_gap: np.ndarray, rounding: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """By word: √(max(own, share · Σ_words own)² + (Σ_nodes rounding)²), with own = √(Σ_gaps error²).

    A word can look smooth by chance while its large gradient still meets what the nodes missed. So it bears at least
    its value's share of all words' error.
    """
    own = np.linalg.norm(by_gap, axis=0)  # (words,)
    discretisation = np.maximum(own, own.sum() * shares)
    return np.hypot(discretisation, rounding.sum(0))


def unknown_errors(slopes: np.ndarray) -> np.ndarray:
    """By word, where the nodes are too few to vouch for anything."""
    return UNKNOWN_ERROR_RATIO * np.abs(slopes).mean(0)


def relative_error(integrals: np.ndarray, errors: np.ndarray) -> float:
    """The expected relative L1 error: TYPICAL_ERROR_RATIO · Σ error / Σ |integral|."""
    return TYPICAL_ERROR_RATIO * float(errors.sum() / (np.abs(integrals).sum() + TINY))


def sign_error(integrals: np.ndarray, errors: np.ndarray, shares: np.ndarray) -> float:
    """Σ_words WRONG_SIGN_COST · share · Φ(-|integral| / error), with Φ the normal distribution function."""
    chance_of_wrong_sign = ndtr(-np.abs(integrals) / (errors + TINY))  # (words,)
    return float((WRONG_SIGN_COST * shares) @ chance_of_wrong_sign)


def _sum_of_ends(by_node: np.ndarray) -> np.ndarray:
    """By gap, along the first axis."""
    return by_node[1:] + by_node[:-1]
