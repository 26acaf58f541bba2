"""SIFT descriptors cut to 64 bytes by a fixed transform.

Neighbouring cells and directions of a descriptor are alike, so their slowest cosines hold nearly
all that principal components would. Nothing is learned: codes of any two models can be compared.
"""

from functools import cache

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, i16, i32, inline, kernel, u8
from eyespot._native.simd import convert, load
from eyespot.ops.byte_products import pack, products, widen

CODE_BYTES = 64

UNIT = 256
"""The distance between codes whose descriptors lie one descriptor's length apart."""

_SHIFT = 12
_USUAL_BYTE = 40


def encode(descriptors: np.ndarray) -> np.ndarray:
    """(N, 64) bytes from (N, 128)."""
    codes = np.empty((len(descriptors), CODE_BYTES), u8)
    _encode(descriptors, *_basis(), np.empty(64, i32), codes)
    return codes


@inline
def squared_distance(codes: In2[u8], row: int, others: In2[u8], other_row: int) -> int:
    first = convert(load(codes, row * CODE_BYTES, CODE_BYTES), i16)
    difference = first - convert(load(others, other_row * CODE_BYTES, CODE_BYTES), i16)
    return simd.total(simd.dot_pairs(difference, difference))


def decode(codes: np.ndarray) -> np.ndarray:
    """(N, 128) descriptors that have about these codes."""
    descriptors = np.einsum("nk,kd->nd", 2.0 * codes - 256, _waves()) + _USUAL_BYTE
    return np.rint(descriptors).clip(0, 255).astype(u8)


@cache
def _waves() -> np.ndarray:
    """(64, 128) orthonormal rows."""
    cells = np.cos(np.outer(np.arange(4), np.arange(4) + 0.5) * np.pi / 4)
    harmonics = (np.arange(8) + 1) // 2
    phases = np.array([0, 0, 1, 0, 1, 0, 1, 0])[:, None] * np.pi / 2
    directions = np.cos(np.outer(harmonics, np.arange(8)) * np.pi / 4 - phases)
    waves = np.kron(np.kron(cells, cells), directions)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    across = np.array([0, 3, 6, 10])
    roughness = across[:, None, None] + across[:, None] + np.array([8, 0, 2, 7, 10])[harmonics]
    return waves[roughness.argsort(None, "stable")[:CODE_BYTES]]


@cache
def _basis() -> tuple[np.ndarray, np.ndarray]:
    """The packed waves, and what to add to each product to centre and round it."""
    kept = np.rint(_waves() * (1 << (_SHIFT - 1)))
    return pack(kept), (128.5 * (1 << _SHIFT) - _USUAL_BYTE * kept.sum(1)).astype(i32)


@kernel
def _encode(
    descriptors: In2[u8], waves: In[i16], offsets: In[i32], pairs: Out[i32], codes: Out2[u8]
) -> None:
    for row in range(len(codes)):
        widen(descriptors, row, pairs)
        code = (products(pairs, waves, 0) + load(offsets, 0, CODE_BYTES)) >> _SHIFT
        simd.store(codes, row * CODE_BYTES, convert(simd.minimum(simd.maximum(code, 0), 255), u8))
