"""Sketches: a few numbers by which a picture is known again after it was resized or saved anew.

A sketch is a random projection of a 16x16 grey copy. It keeps the distances between pictures
(Johnson and Lindenstrauss 1984), but has too few numbers to give the copy back.
"""

import hashlib
import math
from functools import cache

import numpy as np
from PIL import Image

SKETCH_LENGTH = 32
LEAST_SIDE = 128
"""The side below which a picture should not be shrunk before it is sketched."""
_CELLS = 16
_SAME, _ALIKE = 0.35, 2.0
"""Distances, in grey levels a cell. Set on the training splits of the public sets."""
_APART = 0.25
"""A copy lies within this share of the way from its original to the next known picture."""
_AT_ONCE = 256


@cache
def _projection() -> np.ndarray:
    """Signs from a hash, since saved models need the same ones under any version of NumPy."""
    content = hashlib.shake_128(b"sketch").digest(SKETCH_LENGTH * _CELLS**2 // 8)
    signs = np.unpackbits(np.frombuffer(content, np.uint8)).reshape(SKETCH_LENGTH, -1) * 2.0 - 1
    return signs / (_CELLS * math.sqrt(SKETCH_LENGTH))


def sketch_of(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(SKETCH_LENGTH,) from the pixels of a picture of this width and height, perhaps reduced."""
    grey = Image.fromarray(pixels).convert("L").convert("F")
    # Decoders shrink by powers of two, and round the size up.
    factor = 2.0 ** round(math.log2(max(size) / max(grey.size)))
    extent = (0, 0, min(size[0] / factor, grey.width), min(size[1] / factor, grey.height))
    cells = np.asarray(grey.resize((_CELLS, _CELLS), Image.Resampling.BILINEAR, extent))
    return (_projection() * cells.ravel()).sum(1).astype(np.float32)


def are_copies(sketches: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Which of (N, SKETCH_LENGTH) sketches are of the known pictures.

    A fixed camera makes all its pictures alike, so there a copy must be all the nearer.
    """
    copies, known = np.zeros(len(sketches), bool), known.astype(float)
    for start in range(0, len(sketches) * bool(len(known)), _AT_ONCE):
        distances = _distances(sketches[start : start + _AT_ONCE].astype(float), known)
        around = _distances(known[distances.argmin(1)], known)
        spacing = np.where(around > _SAME, around, np.inf).min(1)
        limit = (_APART * spacing).clip(_SAME, _ALIKE)
        copies[start : start + _AT_ONCE] = distances.min(1) <= limit
    return copies


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sqrt(((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T).clip(0))
