"""Typical patches of HOG cells, and the nearest of them to every patch of a map.

Patches are compared along their 32 principal axes, at a quarter of the cost of all 288 values.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, In3, Out, Out2, f32, i8, i32, kernel, u8
from eyespot._native.simd import item, load, reinterpret
from eyespot._native.threads import serial_libraries
from eyespot.ops.correlate_bytes import (
    DEPTH,
    TILE,
    TILE_COLUMNS,
    TILE_ROWS,
    Bank,
    make_bank,
)
from eyespot.parts.projection import AXES, HIGHEST, QUADS, main_axes, project_tile
from eyespot.storage import Stored, require, require_array

PATCH = 3
"""A patch is this many cells square."""

MOST_WORDS = 256
_KMEANS_STEPS = 15
"""Words only need to cover the patches, so k-means is stopped early."""


@dataclass(frozen=True, eq=False)
class Codebook(Stored, kind="patch-codebook"):
    """A patch lies at `axes · patch + origin`, rounded to 0..127 on each axis.

    Attributes:
        axes: (32, 3, 3, 32).
        points: (words, 32) where the words lie.
    """

    axes: np.ndarray
    origin: np.ndarray
    points: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.axes, "the axes", f32, (AXES, PATCH, PATCH, DEPTH))
        require_array(self.origin, "the origin", f32, (AXES,))
        require_array(self.points, "the words", u8, (None, AXES), below=HIGHEST + 1)
        require(0 < len(self) <= MOST_WORDS, f"a codebook has over {MOST_WORDS} words")

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def learn(cls, patches: np.ndarray, count: int, seed: int) -> Self:
        """At most `count` words, by k-means over (N, 3, 3, 32) cells."""
        from sklearn.cluster import KMeans

        values = np.unique(patches.reshape(len(patches), -1), axis=0).astype(float)
        mean = values.mean(0)
        values -= mean
        means = KMeans(min(count, len(values)), init="random", n_init=1, max_iter=_KMEANS_STEPS)
        with serial_libraries():
            axes = main_axes(values)
            places = values @ axes.T
            centres = means.set_params(random_state=seed % 2**32).fit(places).cluster_centers_
            gain = HIGHEST / 2 / max(np.abs(centres).max(), 1)
            origin = HIGHEST / 2 - gain * axes @ mean
        return cls(
            (gain * axes).reshape(AXES, *patches.shape[1:]).astype(f32, order="C"),
            origin.astype(f32),
            np.rint(centres * gain + HIGHEST / 2).astype(u8),
        )

    def look(self, word: int) -> np.ndarray:
        """(3, 3, 32) in proportion to how the word differs from the mean patch."""
        return np.asarray(np.einsum("a,a...->...", self.points[word] - HIGHEST / 2, self.axes))

    @cached_property
    def _prepared(self) -> tuple[Bank, np.ndarray, np.ndarray, np.ndarray]:
        """The nearest word has the greatest doubled product with a patch, less its own square.

        Its number rides in the lowest byte of that sum.
        """
        offsets = np.arange(len(self)) - (np.square(self.points, dtype=int).sum(1) << 8)
        quads = np.ascontiguousarray(self.points).view(i32)
        return make_bank(list(self.axes)), self.origin + f32(0.5), quads, offsets.astype(i32)

    def words(
        self, cells: np.ndarray, corner: tuple[int, int], size: tuple[int, int]
    ) -> np.ndarray:
        """The nearest word to each patch in a rectangle of places; a tile's room lies beyond it."""
        words = np.empty((size[1] + TILE_ROWS, size[0] + TILE_COLUMNS), u8)
        _nearest(cells, *self._prepared, *corner, np.empty(QUADS * TILE, i32), words)
        return words[: size[1], : size[0]].copy()

    def words_in(self, windows: np.ndarray) -> np.ndarray:
        """(N, rows - 2, columns - 2) for (N, rows, columns, 32) cells."""
        count, rows, columns = windows.shape[:3]
        stacked = np.pad(
            windows.reshape(-1, columns, DEPTH), ((0, 2 * TILE_ROWS), (0, TILE_COLUMNS), (0, 0))
        )
        words = self.words(stacked, (0, 0), (columns - PATCH + 1, count * rows))
        return words.reshape(count, rows, -1)[:, : rows - PATCH + 1]


@kernel
def _nearest(
    cells: In3[u8],
    axes: Bank,
    origin: In[f32],
    points: In2[i32],
    offsets: In[i32],
    left: int,
    top: int,
    places: Out[i32],
    words: Out2[u8],
) -> None:
    """Each lane holds one patch, and each 32 bits of `places` and `points` hold four axes."""
    zero = simd.splat(i32(0), TILE)
    for y in range(0, len(words) - TILE_ROWS, TILE_ROWS):
        for x in range(0, words.shape[1] - TILE_COLUMNS, TILE_COLUMNS):
            project_tile(cells, axes, origin, left + x, top + y, places)
            best = zero + i32(-(2**31))
            for word in range(len(offsets)):
                product = zero
                for quad in range(QUADS):
                    own = reinterpret(load(places, quad * TILE, TILE), u8)
                    point = simd.splat(item(points, word * QUADS + quad), TILE)
                    product = simd.add_quads(product, own, reinterpret(point, i8))
                best = simd.maximum((product << 9) + item(offsets, word), best)
            for lane in range(TILE):
                words[y + lane // TILE_COLUMNS, x + lane % TILE_COLUMNS] = simd.lane(best, lane)
