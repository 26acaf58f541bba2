"""A whole picture's colour, shape and content, as bytes whose cosine is two pictures' likeness."""

import math

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, f32, i32, inline, kernel, u8
from eyespot._native.simd import convert, item, load, put, store
from eyespot.features.dense_sift import direction_cells
from eyespot.features.embedding import Embedder
from eyespot.ops.colour_bins import bin_of
from eyespot.ops.products import dot_rows
from eyespot.ops.resize import shrink

SIGNATURE_BYTES = 512
CONTENT_BYTES = 1280

_SHADES = 8
_LEAKS = np.exp(-np.square(np.arange(_SHADES) - np.arange(_SHADES)[:, None]) / 0.8, dtype=f32)
_COLOUR_SIDE = 64


def colour_signature(pixels: np.ndarray) -> np.ndarray:
    """A histogram of the RGB cube, blurred so that near shades count as alike."""
    height, width = pixels.shape[:2]
    if max(height, width) > _COLOUR_SIDE:
        pixels = shrink(pixels, min(width, _COLOUR_SIDE), min(height, _COLOUR_SIDE))
    signature = np.empty(SIGNATURE_BYTES, u8)
    _count_colours(pixels.ravel(), pixels.ndim // 3, np.zeros(2 * SIGNATURE_BYTES, f32), signature)
    return signature


def shape_signature(grey: np.ndarray) -> np.ndarray:
    """The edges of each direction on a fine and a coarse grid, whichever side is the darker."""
    cells = direction_cells(shrink(grey, 100, 100), 10)
    signature = np.empty(SIGNATURE_BYTES, u8)
    _fold_directions(cells.ravel(), np.zeros(SIGNATURE_BYTES, f32), signature)
    return signature


def content_signature(pixels: np.ndarray, embedder: Embedder) -> np.ndarray:
    """The root of each pretrained feature's mean over the picture."""
    roots = np.sqrt(embedder.final_map(pixels).mean((0, 1)))
    return np.asarray(np.rint(roots * 255 / max(roots.max(), 1e-6)), u8)


def unit_rows(signatures: np.ndarray, *, centred: bool = False) -> np.ndarray:
    """The products of rows that are `centred` on their own means are correlations."""
    rows = signatures.astype(f32)
    if centred:
        rows -= rows.mean(1, keepdims=True)
    rows /= np.sqrt(np.einsum("ni,ni->n", rows, rows)).clip(1)[:, None]
    return rows


def cosines(units: np.ndarray, signature: np.ndarray) -> np.ndarray:
    """Of one signature with each of the `unit_rows` of others."""
    vector = signature.astype(f32)
    return dot_rows(units, vector) / max(math.sqrt(vector.dot(vector)), 1)


@inline
def _store_roots(amounts: In[f32], signature: Out[u8]) -> None:
    """The root of each amount's share of the largest, as bytes."""
    top = simd.splat(f32(1e-20), 16)
    for at in range(0, SIGNATURE_BYTES, 16):
        top = simd.maximum(load(amounts, at, 16), top)
    for at in range(0, SIGNATURE_BYTES, 16):
        root = simd.sqrt(load(amounts, at, 16) / simd.largest(top)) * 255.0
        store(signature, at, convert(convert(simd.rint(root), i32), u8))


@kernel
def _count_colours(pixels: In[u8], step: int, work: Out[f32], signature: Out[u8]) -> None:
    """`step` leads from red to green and on to blue; it is 0 for grey. `work` starts as zeros."""
    cube, other = work[:SIGNATURE_BYTES], work[SIGNATURE_BYTES:]
    # Neighbours go to separate copies, so that equal colours wait less for each other.
    for n in range(len(pixels) // (2 * step + 1)):
        at = n * (2 * step + 1)
        red, green = i32(item(pixels, at)), i32(item(pixels, at + step))
        cell = bin_of(red, green, i32(item(pixels, at + 2 * step)), 3) + (n & 1) * SIGNATURE_BYTES
        put(work, cell, item(work, cell) + f32(1))
    for at in range(0, SIGNATURE_BYTES, 16):
        store(cube, at, load(cube, at, 16) + load(other, at, 16))
    # Each round blurs along the first axis and makes it the last.
    for _ in range(3):
        for line in range(_SHADES**2):
            total = simd.splat(f32(0), _SHADES)
            for shade in range(_SHADES):
                amount = item(cube, shade * _SHADES**2 + line)
                total = simd.fma(load(_LEAKS, shade * _SHADES, _SHADES), amount, total)
            store(other, line * _SHADES, total)
        cube, other = other, cube
    _store_roots(cube, signature)


@kernel
def _fold_directions(cells: In[f32], amounts: Out[f32], signature: Out[u8]) -> None:
    """From 10 by 10 cells of 8 directions; `amounts` starts as zeros."""
    for cell in range(100):
        edges = load(cells, 8 * cell, 4) + load(cells, 8 * cell + 4, 4)
        coarse = 4 * (100 + cell // 20 * 5 + cell % 10 // 2)
        store(amounts, 4 * cell, edges)
        store(amounts, coarse, load(amounts, coarse, 4) + edges)
    _store_roots(amounts, signature)
