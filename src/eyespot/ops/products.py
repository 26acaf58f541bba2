"""A matrix times one vector, without BLAS, whose sums may depend on its number of threads."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, f32, inline, kernel
from eyespot._native.simd import load

BLOCK = 64


@inline
def dot_at(values: In[f32], start: int, vector: In[f32]) -> float:
    """The product of `vector`, a multiple of `BLOCK` long, and the values from `start` on."""
    total = simd.splat(f32(0), BLOCK)
    for at in range(0, len(vector), BLOCK):
        total = simd.fma(load(values, start + at, BLOCK), load(vector, at, BLOCK), total)
    return simd.total(total)


@kernel
def _dot_rows(matrix: In2[f32], vector: In[f32], out: Out[f32]) -> None:
    for row in range(len(out)):
        out[row] = dot_at(matrix, row * len(vector), vector)


def dot_rows(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """`matrix @ vector` for contiguous float32, with a multiple of `BLOCK` columns."""
    if matrix.shape[1:] != vector.shape or len(vector) % BLOCK:
        raise ValueError(f"cannot multiply {matrix.shape} by {vector.shape}")
    out = np.empty(len(matrix), f32)
    _dot_rows(matrix, vector, out)
    return out
