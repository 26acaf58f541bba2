"""Adam (Kingma and Ba 2015) with decoupled weight decay, in one pass over flat arrays."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, Out2, f32, kernel
from eyespot._native.simd import load, store

LANES = 16


@kernel
def _adam(values: Out[f32], slopes: In[f32], moments: Out2[f32], rate: f32, decay: f32) -> None:
    for x in range(0, len(values), LANES):
        slope = load(slopes, x, LANES)
        # The tiny terms keep the moments of idle weights from sinking into slow denormals.
        first = load(moments, x, LANES) * 0.9 + slope * 0.1 + 1e-20
        second = load(moments, len(values) + x, LANES) * 0.99 + slope * slope * 0.01 + 1e-18
        store(moments, x, first)
        store(moments, len(values) + x, second)
        store(values, x, load(values, x, LANES) * (1 - decay) - first * rate / simd.sqrt(second))


def adam_step(
    values: np.ndarray,
    slopes: np.ndarray,
    moments: np.ndarray,
    step: int,
    rate: float,
    decay: float,
) -> None:
    """Change `values`, a multiple of `LANES` long, and their (2, length) `moments` in place.

    `step` counts from 0, and each value loses the share `decay` of itself.
    """
    _adam(values, slopes, moments, f32(rate * (1 - 0.99 ** (step + 1)) ** 0.5), f32(decay))
