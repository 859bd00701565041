"""How much a model's 16-bit products blur its slopes. Models differ by a factor of ten and more."""

from weakref import WeakKeyDictionary

import numpy as np

from idg_lightning.backends.base import GradientBackend
from idg_lightning.backends.hardware import gradient_mode
from idg_lightning.scoring.baselines import baseline_vector
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.quadrature import FIRST_NODES, NOISE, Noise
from idg_lightning.scoring.slopes import Slopes

MOST_SLOPE_NOISE = 0.04
"""With more, nearly every node would be done again in fp32."""
IN_FP32 = NOISE["32"]

_measured: WeakKeyDictionary[GradientBackend, dict[str, Noise]] = WeakKeyDictionary()


def rounding_noise(backend: GradientBackend, baseline: str) -> Noise:
    """On paths from this baseline. `IN_FP32` if their nodes are to run in that from the start."""
    if backend.precision == "32":
        return IN_FP32
    by_baseline = _measured.setdefault(backend, {})
    if baseline not in by_baseline:
        by_baseline[baseline] = _noise_like(_slope_error(backend, baseline), NOISE[backend.precision])
    return by_baseline[baseline]


def _slope_error(backend: GradientBackend, baseline: str) -> float:
    """The relative L1 distance between the probe sentence's slopes in the two precisions."""
    nodes = np.tile(FIRST_NODES, (2, 1))
    in_fp32 = np.repeat([[False], [True]], len(FIRST_NODES), axis=1)
    with gradient_mode(backend.device, False):
        slopes = Slopes(backend, [Case(backend.probe, target=0)], baseline_vector(backend, baseline), "log_odds")
        rounded, exact = slopes.run(np.zeros(2, int), nodes, in_fp32, n_earlier=0).slopes
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(np.abs(rounded - exact).sum() / np.abs(exact).sum())


def _noise_like(slope_error: float, usual: Noise) -> Noise:
    """The usual noise times a power of two, so that the last digits of the measurement change no result.

    >>> _noise_like(0.019, Noise(0.01, 0.001))
    Noise(slope=0.02, output=0.002)
    """
    if not slope_error <= MOST_SLOPE_NOISE:  # also if it is not a number
        return IN_FP32
    factor = 2 ** round(np.log2(max(slope_error / usual.slope, 1)))
    return Noise(factor * usual.slope, factor * usual.output)
