"""Moving pixels between one, three and four bytes."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, i32, kernel, u8
from eyespot._native.simd import item, load, put, store

_DROP = tuple(at for at in range(64) if at % 4 < 3)
_SWAP = tuple(at + 2 - 2 * (at % 3) for at in range(48))
_PAD = tuple(at - at // 4 for at in range(64))


@kernel
def _pack(source: In[u8], channels: int, red: int, size: int, target: Out[u8]) -> None:
    """Pixels of `channels` bytes, with red first (0) or last (2), to RGB pixels of `size` bytes.

    One channel is grey.
    """
    step = 0 if channels == 1 else 1 - red
    lanes = simd.iota(i32, 16)
    pixel = (lanes * (32 // size + size % 2)) >> 5  # Divided by `size`, rounded down.
    order = simd.convert((pixel * channels + red + (lanes - pixel * size) * step) & 15, u8)
    count = len(target) // size
    vectors = max(count - 12, 0) // 4 * 4
    # A constant order moves sixteen pixels at once.
    wide = vectors // 16 * 16 if channels + size == (6 if red else 7) else 0
    for x in range(0, wide, 16):
        block = load(source, channels * x, 64)
        if red:
            store(target, 3 * x, simd.shuffle(block, block, _SWAP))
        elif size == 3:
            store(target, 3 * x, simd.shuffle(block, block, _DROP))
        else:
            store(target, 4 * x, simd.shuffle(block, block, _PAD))
    for x in range(wide, vectors, 4):
        store(target, size * x, simd.permute_bytes(load(source, channels * x, 16), order))
    for x in range(vectors, count):
        for c in range(3):
            put(target, size * x + c, item(source, channels * x + red + c * step))


def packed_rgb(
    pixels: np.ndarray, *, bgr: bool = False, out: np.ndarray | None = None
) -> np.ndarray:
    """A copy of (height, width, 1, 3 or 4) bytes as contiguous RGB, in `out` if given."""
    result = np.empty((*pixels.shape[:2], 3), u8) if out is None else out
    _pack(pixels.ravel(), pixels.shape[2], 2 if bgr else 0, 3, result.ravel())
    return result


def padded_rgb(pixels: np.ndarray) -> np.ndarray:
    """RGB bytes with a fourth channel that means nothing, as Pillow holds them."""
    result = np.empty((*pixels.shape[:2], 4), u8)
    _pack(pixels.ravel(), 3, 0, 4, result.ravel())
    return result
