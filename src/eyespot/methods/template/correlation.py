"""The peaks of normalised cross-correlation, without computing it everywhere.

The differences between random pairs of pixels correlate about as the pixels do, and need no means.
A few pairs rule out most places, and more are read only where those agree. From each peak of that
estimate the true correlation is climbed. An exact copy scores 1 on any sample, so it always passes.
"""

from typing import NamedTuple, Self

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, In3, Out, Out2, f32, f64, i16, i32, i64, inline, kernel, u8
from eyespot._native.simd import LANES16, LANES32, Vector, item, load, store
from eyespot._native.threads import parallel_map
from eyespot.methods.template.pattern import PAIRS, Pattern, within
from eyespot.ops.suppress import suppress

LEAST_SCORE = 0.7
# Each stage reads the pairs up to its end, and needs this much of their correlation.
_STAGE_ENDS, _STAGE_FLOORS = (16, 48, PAIRS), (0.45, 0.55, 0.62)
_BLOCK = 2 * LANES32
_STRIP_ROWS = 64
_SAME_PEAK = 0.6
_WORTH_CLIMBING = 0.62


class FlatPlanes(NamedTuple):
    """Planes of bytes, flat and with room for a vector after their end."""

    values: In[u8]
    width: int
    height: int

    @classmethod
    def of(cls, planes: np.ndarray) -> Self:
        values = np.concatenate([planes.ravel(), np.zeros(_BLOCK, u8)])
        return cls(values, planes.shape[2], planes.shape[1])


def find_peaks(picture: FlatPlanes, pattern: Pattern) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) top left corners where the pattern scores `LEAST_SCORE` or more, and the scores."""
    height, width = pattern.mask.shape
    rows, columns = picture.height - height + 1, picture.width - width + 1
    plane, y, x = pattern.pairs.transpose(1, 0, 2)
    offsets = ((plane * picture.height + y) * picture.width + x).astype(i64)
    differences = np.subtract(*pattern.planes[plane, y, x].astype(f32))
    least = np.square(_STAGE_FLOORS) * np.square(differences).cumsum()[np.subtract(_STAGE_ENDS, 1)]

    def search_strip(top: int) -> np.ndarray:
        count = min(_STRIP_ROWS, rows - top)
        estimates = np.zeros((count + 2, columns + _BLOCK + 2), f32)
        _estimate(picture, offsets, differences, least.astype(f32), top, columns, estimates)
        places = np.empty((count * columns, 2), i64)
        places = places[: _local_maxima(estimates, columns, places)]
        heights = estimates[places[:, 1] + 1, places[:, 0] + 1]
        return np.c_[places[:, 0], places[:, 1] + top, heights]

    strips = parallel_map(search_strip, range(0, rows if columns > 0 else 0, _STRIP_ROWS))
    peaks = np.vstack([np.zeros((0, 3)), *strips])
    boxes = np.hstack([peaks[:, :2], peaks[:, :2] + (width, height)])
    places, scores = climb(
        picture, pattern, peaks[suppress(boxes, peaks[:, 2], overlap=_SAME_PEAK), :2]
    )
    return places[scores >= LEAST_SCORE], scores[scores >= LEAST_SCORE]


def climb(
    picture: FlatPlanes, pattern: Pattern, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From each top left corner, the nearest peak of the correlation and its height."""
    height, width = pattern.mask.shape
    places, scores = np.array(starts, i64, order="C"), np.zeros(len(starts))
    if len(places) and height <= picture.height and width <= picture.width:
        places = places.clip(0, (picture.width - width, picture.height - height))
        planes = np.zeros((len(pattern.planes) + 1, height, width + -width % LANES16), u8)
        planes[0, :, :width], planes[1:, :, :width] = pattern.mask, pattern.planes
        values = within(pattern.planes, pattern.mask)
        spread = float(values.var(1).sum() * values.shape[1])
        prepared = _Prepared(planes, values.mean(1), spread, values.shape[1], width)
        _climb(picture, prepared, places, scores)
    return places, scores


class _Prepared(NamedTuple):
    """The mask and then the planes, in whole vectors. `spread` is the sum of squared deviations."""

    planes: In3[u8]
    means: In[f64]
    spread: float
    pixels: int
    width: int


@kernel
def _estimate(
    picture: FlatPlanes,
    offsets: In2[i64],
    differences: In[f32],
    least: In[f32],
    top: int,
    columns: int,
    estimates: Out2[f32],
) -> None:
    """Within a border of zeros, a number that rises with the sample's correlation, or zero."""
    for row in range(len(estimates) - 2):
        for x in range(0, columns, _BLOCK):
            at, start = (top + row) * picture.width + x, 0
            products = squares = simd.splat(f32(0), _BLOCK)
            alive = simd.iota(i32, _BLOCK) < i32(columns - x)
            for stage in range(len(_STAGE_ENDS)):
                for pair in range(start, _STAGE_ENDS[stage]):
                    first = load(picture.values, at + item(offsets, pair), _BLOCK)
                    second = load(picture.values, at + item(offsets, PAIRS + pair), _BLOCK)
                    seen = simd.convert(simd.convert(first, i32) - simd.convert(second, i32), f32)
                    products = simd.fma(seen, item(differences, pair), products)
                    squares = simd.fma(seen, seen, squares)
                start = _STAGE_ENDS[stage]
                alive = alive & (products * abs(products) > squares * item(least, stage))
                if not simd.bits(alive):
                    break
            if simd.bits(alive):
                heights = simd.where(alive, products * products / (squares + 1e-6), 0.0)
                store(estimates, (row + 1) * estimates.shape[1] + x + 1, heights)


@kernel
def _local_maxima(estimates: In2[f32], columns: int, places: Out2[i64]) -> int:
    count, stride = 0, estimates.shape[1]
    for row in range(len(estimates) - 2):
        for x in range(0, columns, _BLOCK):
            own = load(estimates, (row + 1) * stride + x + 1, _BLOCK)
            best = own > 0.0
            if not simd.bits(best):
                continue
            for down in range(3):
                for across in range(3):
                    best = best & (
                        own >= load(estimates, (row + down) * stride + x + across, _BLOCK)
                    )
            lanes = simd.bits(best)
            while lanes:
                places[count, 0], places[count, 1] = x + simd.lowest_bit(lanes), row
                count, lanes = count + 1, lanes & (lanes - 1)
    return count


@inline
def _words(values: In[u8], at: int) -> Vector:
    return simd.convert(load(values, at, LANES16), i16)


@inline
def _score(picture: FlatPlanes, pattern: _Prepared, x: int, y: int) -> float:
    """The correlation, with each plane's own mean taken off. The sums are exact."""
    count, height, stride = pattern.planes.shape
    ones, covariance, spread = simd.splat(i16(1), LANES16), 0.0, 0.0
    for plane in range(count - 1):
        sums = squares = products = simd.splat(f64(0), LANES32)
        for row in range(height):
            at = (plane * picture.height + y + row) * picture.width + x
            row_sums = row_squares = row_products = simd.splat(i32(0), LANES32)
            for column in range(0, stride, LANES16):
                mask = _words(pattern.planes, row * stride + column)
                seen = _words(picture.values, at + column) & mask
                wanted = _words(pattern.planes, ((plane + 1) * height + row) * stride + column)
                row_sums += simd.dot_pairs(seen, ones)
                row_squares += simd.dot_pairs(seen, seen)
                row_products += simd.dot_pairs(seen, wanted)
            sums += simd.convert(row_sums, f64)
            squares += simd.convert(row_squares, f64)
            products += simd.convert(row_products, f64)
        total = simd.total(sums)
        covariance += simd.total(products) - total * pattern.means[plane]
        spread += simd.total(squares) - total * total / pattern.pixels
    return covariance / np.sqrt(spread * pattern.spread) if spread > 0.1 else 0.0


@kernel
def _climb(picture: FlatPlanes, pattern: _Prepared, places: Out2[i64], scores: Out[f64]) -> None:
    last_x, last_y = picture.width - pattern.width, picture.height - pattern.planes.shape[1]
    for n in range(len(places)):
        scores[n] = _score(picture, pattern, places[n, 0], places[n, 1])
        x = y = -3
        while scores[n] > _WORTH_CLIMBING and (x != places[n, 0] or y != places[n, 1]):
            old_x, old_y, x, y = x, y, places[n, 0], places[n, 1]
            for near_y in range(max(y - 1, 0), min(y + 1, last_y) + 1):
                for near_x in range(max(x - 1, 0), min(x + 1, last_x) + 1):
                    known = abs(near_x - old_x) < 2 and abs(near_y - old_y) < 2
                    if not (known or (near_x == x and near_y == y)):
                        score = _score(picture, pattern, near_x, near_y)
                        if score > scores[n]:
                            scores[n], places[n, 0], places[n, 1] = score, near_x, near_y
