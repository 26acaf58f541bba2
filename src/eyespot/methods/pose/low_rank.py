"""Many filters scored at a quarter of the products, through a projection that they all share.

Each block of 2 by 2 cells, 128 values, is projected on 32 axes. A filter is then a few taps on that
map, two cells apart. The axes are the principal ones of the filters' own blocks. On held-back
pictures of PARSE they did better than axes that also follow the variance of the cells, and a
figure's score correlates 0.99 with the exact one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, In3, Out, Out3, f32, i8, i32, inline, kernel, u8
from eyespot._native.simd import LANES32, Vector, add_quads, item, load, reinterpret, store
from eyespot.features.fhog import OUTSIDE, mirrored
from eyespot.ops.correlate_bytes import DEPTH, TILE, TILE_COLUMNS, TILE_ROWS, Bank, make_bank
from eyespot.parts.projection import AXES, HIGHEST, QUADS, main_axes, project_tile
from eyespot.storage import Stored, require, require_array

BLOCK = 2

_SHAPE = BLOCK, BLOCK, DEPTH
_EDGE_SHARE = 100
"""One block in so many is also seen as if at each edge of the picture."""
_FILTERS = 4
_ROWS = 3
"""The kernel keeps the sums of so many filters and rows in registers."""
_BAND = 8 * _ROWS
"""All filters pass over so many rows, which stay in the cache, before the next."""
_CACHED_BYTES = 400_000
"""Of scores at a time; chosen on a processor with 1 MB of second-level cache."""


class Taps(NamedTuple):
    """Filters over the projected map, rounded to bytes, and padded to whole groups of four.

    Attributes:
        weights: (groups, taps * 8 * 4) by row, column, quad of axes and filter.
        units: what one step of a filter's weights is worth.
        side: the taps along each axis.
    """

    weights: In2[i32]
    units: In[f32]
    biases: In[f32]
    side: int


@dataclass(frozen=True, eq=False)
class LowRank(Stored, kind="low-rank-blocks"):
    """A block's code is `gains * (axes · block) + origin`, rounded to 0..127.

    Attributes:
        axes: (32, 2, 2, 32), orthonormal or zero.
        mean: the usual block, which stands in for what the axes leave out.
    """

    axes: np.ndarray
    gains: np.ndarray
    origin: np.ndarray
    mean: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.axes, "the axes", f32, (AXES, *_SHAPE))
        require_array(self.gains, "the gains", f32, (AXES,))
        require_array(self.origin, "the origin", f32, (AXES,))
        require_array(self.mean, "the usual block", f32, _SHAPE)
        require((self.gains > 0).all(), "an axis has no gain")

    @classmethod
    def fit(cls, filters: np.ndarray, maps: Sequence[np.ndarray]) -> Self:
        """For (..., side, side, 32) filters; the codes span the blocks of these maps."""
        weights = _blocks(filters).reshape(-1, BLOCK * BLOCK * DEPTH).astype(float)
        axes = main_axes(weights).reshape(AXES, *_SHAPE).astype(f32, order="C")
        blocks = np.concatenate([_blocks(cells).reshape(-1, *_SHAPE) for cells in maps])
        places = np.einsum("nijc,aijc->na", _with_edges(blocks).astype(f32), axes)
        gains = HIGHEST / np.ptp(places, axis=0).clip(1)
        return cls(axes, gains, -gains * places.min(0), blocks.mean(0).astype(f32))

    def mirrored(self) -> Self:
        """The projection that suits the mirrored filters."""
        return replace(self, axes=mirrored(self.axes), mean=mirrored(self.mean))

    def taps(self, filters: np.ndarray) -> Taps:
        """What `correlate` needs of (N, side, side, 32) filters."""
        blocks = _blocks(np.pad(filters, ((0, -len(filters) % _FILTERS), (0, 0), (0, 0), (0, 0))))
        weights = np.einsum("nyxijc,aijc->nyxa", blocks, self.axes) / self.gains
        units = np.abs(weights).max((1, 2, 3)).clip(1e-20) / 127
        rounded = np.rint(weights / units[:, None, None, None])
        # With its bias, a filter gives the exact score where every block is the usual one.
        usual_code = self.gains * np.einsum("aijc,ijc->a", self.axes, self.mean) + self.origin
        exact = np.einsum("nyxijc,ijc->n", blocks, self.mean)
        biases = exact - units * np.einsum("nyxa,a->n", rounded, usual_code)
        quads = (
            rounded.astype(i8, order="C").view(i32).reshape(len(blocks) // _FILTERS, _FILTERS, -1)
        )
        grouped = quads.swapaxes(1, 2).reshape(len(quads), -1).copy()
        return Taps(grouped, units, biases[: len(filters)].astype(f32), blocks.shape[1])

    @cached_property
    def _bank(self) -> Bank:
        return make_bank(list(self.axes * self.gains[:, None, None, None]))

    def correlate(self, cells: np.ndarray, taps: Taps, scores: np.ndarray) -> Iterator[int]:
        """Fill (N, rows, columns) scores from the last filter back, a cache's worth at a time.

        After each step it yields the first filter that is done. There must be at least
        `TILE_ROWS` rows and `LANES32` columns.
        """
        codes = np.empty((len(cells) - BLOCK + 1, QUADS, cells.shape[1] - BLOCK + 1), i32)
        _project(cells, self._bank, self.origin + f32(0.5), np.empty(QUADS * TILE, i32), codes)
        step = max(_CACHED_BYTES // (_FILTERS * scores[0].nbytes), 1)
        for end in range(len(taps.weights), 0, -step):
            first = max(end - step, 0)
            _correlate(codes, taps, first, end, scores)
            yield first * _FILTERS


def _blocks(cells: np.ndarray) -> np.ndarray:
    """(N, rows // 2, columns // 2, 2, 2, 32) from (..., rows, columns, 32)."""
    down, across = cells.shape[-3] // BLOCK, cells.shape[-2] // BLOCK
    whole = cells[..., : down * BLOCK, : across * BLOCK, :]
    return whole.reshape(-1, down, BLOCK, across, BLOCK, DEPTH).swapaxes(2, 3)


def _with_edges(blocks: np.ndarray) -> np.ndarray:
    """Filters hang over a picture's edge in a search, even if the examples never do."""
    copies = [blocks]
    # The upper or lower cells, the left or right ones, and all four.
    for beyond in (np.s_[:, 0], np.s_[:, 1], np.s_[:, :, 0], np.s_[:, :, 1], np.s_[:]):
        copies.append(blocks[::_EDGE_SHARE].copy())
        copies[-1][beyond] = OUTSIDE
    return np.concatenate(copies)


@kernel
def _project(
    cells: In3[u8], axes: Bank, origin: In[f32], quads: Out[i32], codes: Out3[i32]
) -> None:
    """`codes` is (rows, 8, columns), with four axes in each element."""
    rows, _, columns = codes.shape
    for top in range(0, rows, TILE_ROWS):
        y = min(top, rows - TILE_ROWS)
        for left in range(0, columns, TILE_COLUMNS):
            x = min(left, columns - TILE_COLUMNS)
            project_tile(cells, axes, origin, x, y, quads)
            for row in range(TILE_ROWS):
                for quad in range(QUADS):
                    own = load(quads, quad * TILE + row * TILE_COLUMNS, TILE_COLUMNS)
                    store(codes, ((y + row) * QUADS + quad) * columns + x, own)


@inline
def _add_tap(sums: tuple, codes: tuple, taps: Taps, at: int) -> tuple:
    """Add one filter's weights for four axes, on three rows."""
    weights = reinterpret(simd.splat(item(taps.weights, at), LANES32), i8)
    return (
        add_quads(sums[0], codes[0], weights),
        add_quads(sums[1], codes[1], weights),
        add_quads(sums[2], codes[2], weights),
    )


@inline
def _codes_at(codes: In3[i32], at: int) -> Vector:
    return reinterpret(load(codes, at, LANES32), u8)


@inline
def _group_sums(codes: In3[i32], taps: Taps, group: int, x: int, y: int) -> tuple:
    """For each of four filters, the sums on three rows of a vector of places."""
    width, zero = codes.shape[2], simd.splat(i32(0), LANES32)
    a = b = c = d = zero, zero, zero
    weight, down = group * taps.weights.shape[1], QUADS * width
    for row in range(y, y + BLOCK * taps.side, BLOCK):
        for column in range(x, x + BLOCK * taps.side, BLOCK):
            for quad in range(QUADS):
                at = row * down + quad * width + column
                own = (
                    _codes_at(codes, at),
                    _codes_at(codes, at + down),
                    _codes_at(codes, at + 2 * down),
                )
                a, b = _add_tap(a, own, taps, weight), _add_tap(b, own, taps, weight + 1)
                c, d = _add_tap(c, own, taps, weight + 2), _add_tap(d, own, taps, weight + 3)
                weight += _FILTERS
    return a, b, c, d


@inline
def _store_scores(sums: tuple, taps: Taps, which: int, x: int, y: int, scores: Out3[f32]) -> None:
    count, rows, columns = scores.shape
    if which < count:
        unit, bias = item(taps.units, which), item(taps.biases, which)
        at = (which * rows + y) * columns + x
        store(scores, at, simd.convert(sums[0], f32) * unit + bias)
        store(scores, at + columns, simd.convert(sums[1], f32) * unit + bias)
        store(scores, at + 2 * columns, simd.convert(sums[2], f32) * unit + bias)


@kernel
def _correlate(codes: In3[i32], taps: Taps, first: int, end: int, scores: Out3[f32]) -> None:
    _, rows, columns = scores.shape
    for band in range(0, rows, _BAND):
        for group in range(first, end):
            for top in range(band, min(band + _BAND, rows), _ROWS):
                y = min(top, rows - _ROWS)
                for left in range(0, columns, LANES32):
                    x = min(left, columns - LANES32)
                    a, b, c, d = _group_sums(codes, taps, group, x, y)
                    _store_scores(a, taps, _FILTERS * group, x, y, scores)
                    _store_scores(b, taps, _FILTERS * group + 1, x, y, scores)
                    _store_scores(c, taps, _FILTERS * group + 2, x, y, scores)
                    _store_scores(d, taps, _FILTERS * group + 3, x, y, scores)
