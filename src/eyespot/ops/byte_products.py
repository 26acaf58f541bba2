"""Exact products of a row of bytes with many integer vectors at once, for kernels."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, i16, i32, inline, u8
from eyespot._native.simd import Vector, convert, item, load, reinterpret, store

BLOCK = 64
"""Vectors that `products` serves at a time."""


def pack(vectors: np.ndarray) -> np.ndarray:
    """Lay out (N, length) integers for `products`; N is a multiple of `BLOCK`."""
    pairs = vectors.astype(i16).reshape(len(vectors) // BLOCK, BLOCK, -1, 2)
    return pairs.transpose(0, 2, 1, 3).ravel()


@inline
def widen(rows: In2[u8], row: int, pairs: Out[i32]) -> None:
    """Prepare one row, whose length is a multiple of 16 and twice that of `pairs`."""
    for at in range(0, len(pairs), 8):
        wide = convert(load(rows, 2 * (row * len(pairs) + at), 16), i16)
        store(pairs, at, reinterpret(wide, i32))


@inline
def products(pairs: In[i32], packed: In[i16], block: int) -> Vector:
    """The widened row's product with each vector of one block, as i32."""
    a = b = c = d = simd.splat(i32(0), 16)
    for n in range(len(pairs)):
        pair = reinterpret(simd.splat(item(pairs, n), 16), i16)
        at = (block * len(pairs) + n) * 2 * BLOCK
        a += simd.dot_pairs(pair, load(packed, at, 32))
        b += simd.dot_pairs(pair, load(packed, at + 32, 32))
        c += simd.dot_pairs(pair, load(packed, at + 64, 32))
        d += simd.dot_pairs(pair, load(packed, at + 96, 32))
    return simd.join(simd.join(a, b), simd.join(c, d))
