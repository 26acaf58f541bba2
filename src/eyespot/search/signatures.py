"""A whole picture's colour and shape, each as bytes whose cosine with another is their likeness."""

import numpy as np

from eyespot._native.jit import f32, u8
from eyespot.features.dense_sift import direction_cells
from eyespot.ops.resize import shrink

SIGNATURE_BYTES = 512

_SHADES = 8
_LEAKS = np.exp(-(np.subtract.outer(np.arange(_SHADES), np.arange(_SHADES)) ** 2) / 0.8)


def colour_signature(pixels: np.ndarray) -> np.ndarray:
    """A histogram of the RGB cube, blurred so that near shades count as alike."""
    cells = shrink(pixels, *(min(side, 64) for side in pixels.shape[1::-1])) // (256 // _SHADES)
    channels = cells.reshape(-1, 3).T if cells.ndim == 3 else [cells.ravel()] * 3
    counts = np.bincount(np.ravel_multi_index(tuple(channels), (_SHADES,) * 3), None, _SHADES**3)
    cube = counts.reshape((_SHADES,) * 3)
    for _ in range(3):
        cube = np.einsum("abc,ad->bcd", cube, _LEAKS)
    return _rooted(cube)


def shape_signature(grey: np.ndarray) -> np.ndarray:
    """The edges of each direction on a fine and a coarse grid, whichever side is the darker."""
    cells = direction_cells(shrink(grey, 100, 100), 10)
    fine = cells[..., :4] + cells[..., 4:]
    coarse = fine.reshape(5, 2, 5, 2, 4).sum((1, 3))
    return _rooted(np.r_[fine.ravel(), coarse.ravel()])


def unit_rows(signatures: np.ndarray) -> np.ndarray:
    rows = signatures.astype(f32)
    return np.asarray(rows / np.sqrt(np.einsum("...i,...i", rows, rows)).clip(1)[..., None])


def _rooted(amounts: np.ndarray) -> np.ndarray:
    signature = np.zeros(SIGNATURE_BYTES, u8)
    signature[: amounts.size] = np.rint(255 * np.sqrt(amounts.ravel() / (amounts.max() or 1)))
    return signature
