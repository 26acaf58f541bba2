"""Which values are black and white, in pictures of more than 8 bits that do not say so."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

import numpy as np

from eyespot.errors import InputError

_SATURATED = 65535
_DEPTHS = (8, 10, 12, 14, 16)
# Cubic resampling carries floats this far outside 0..1.
_OVERSHOOT = 0.1
# Shares of a picture that decide nothing: pixels wherever they lie, and those that form patches.
_SCATTERED_SHARE, _PATCH_SHARE = 0.02, 0.001
_SAMPLES = 2**16
# What maps and scientific formats write for a missing measurement.
_NO_DATA, _HUGE = (-9999, -32767, -32768), 1e30


class Levels(NamedTuple):
    """The values that are shown as black and as white. Those beyond them are clipped."""

    black: float
    white: float

    def to_bytes(self, values: np.ndarray) -> np.ndarray:
        bits = math.log2(max(self.white, 0) + 1)
        if values.dtype.kind in "ui" and self.black == 0 and bits.is_integer() and bits >= 8:
            top = min(int(self.white), np.iinfo(values.dtype).max)
            counts = values.clip(0, top)
            return np.right_shift(counts, int(bits) - 8, out=counts).astype(np.uint8)
        with np.errstate(over="ignore"):
            scaled = np.subtract(values, self.black, dtype=np.result_type(values, np.float32))
            scaled *= 255 / (self.white - self.black or 1)
        scaled = np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled)  # NaN is black.
        return np.rint(scaled, out=scaled).astype(np.uint8)


UNIT = Levels(0, 1)


def of_depth(bit_depth: int) -> Levels:
    if not isinstance(bit_depth, Integral) or not 8 <= bit_depth <= 16:
        raise InputError(f"bit_depth must be a whole number from 8 to 16, not {bit_depth}.")
    return Levels(0, 2 ** int(bit_depth) - 1)


def widest(levels: Iterable[Levels]) -> Levels:
    """One scale that holds them all."""
    blacks, whites = zip(*levels, strict=True)
    return Levels(min(blacks), max(whites))


def of_array(values: np.ndarray, bit_depth: int | None = None) -> Levels:
    """Floats run from 0 to 1, and integers from 0 as `of_counts` says. All else is refused."""
    if values.dtype.kind not in "uif":
        raise InputError(f"A picture holds numbers, not values of type {values.dtype}.")
    low, high = values.min().item(), values.max().item()
    if not _is_usual(low, high, values.dtype):
        raise InputError(
            f"The range of this {values.dtype} picture, {low:g} to {high:g}, is "
            "ambiguous. Give uint8, integers of up to 16 bits from 0, or floats in 0..1."
        )
    if values.dtype.kind == "f":
        return UNIT
    return of_counts(values) if bit_depth is None else of_depth(bit_depth)


def of_counts(values: np.ndarray) -> Levels:
    """The fewest of 8, 10, 12, 14 or 16 bits that hold all but a few of the integers.

    Cameras put their 10 or 12 bits in 16 without saying so. A pixel with all 16 bits set is stuck
    or saturated, and white at any depth.
    """
    triples = _triples(values)
    brightest = _bulk_top(np.where(triples == _SATURATED, 0, triples))
    return of_depth(next((bits for bits in _DEPTHS if brightest < 2**bits), 16))


def without_gaps(values: np.ndarray, no_data: float | None = None) -> np.ndarray:
    """Measurements as floats, with NaN for each one that is missing."""
    with np.errstate(over="ignore"):
        marks = np.array([*_NO_DATA, math.nan if no_data is None else no_data], np.float32)
    missing = np.isin(values, marks) | ~(np.abs(values) < _HUGE)
    return np.where(missing, np.nan, values)


def of_measurements(values: np.ndarray, no_data: float | None = None) -> Levels:
    """Like `of_array`, but any other range is stretched, and outliers have no say."""
    known = without_gaps(values, no_data)
    if np.isnan(known).all():
        return UNIT
    triples = _triples(known)
    low, high = -_bulk_top(-triples), _bulk_top(triples)
    if _is_usual(low, high, values.dtype):
        return UNIT if values.dtype.kind == "f" else of_counts(values)
    if high > low:
        reach = (high - low) / 2
        known = known[(known >= low - reach) & (known <= high + reach)]
    return Levels(float(np.nanmin(known)), float(np.nanmax(known)))


def _is_usual(low: float, high: float, dtype: np.dtype) -> bool:
    least, most = (-_OVERSHOOT, 1 + _OVERSHOOT) if dtype.kind == "f" else (0, _SATURATED)
    return least <= low and high <= most


def _triples(values: np.ndarray) -> np.ndarray:
    """(3, N) a grid of values, each with the next two down its diagonal."""
    height, width = values.shape[:2]
    step = math.isqrt(height * width // _SAMPLES) | 1  # An odd step meets every cell of a mosaic.
    reach = 2 if min(height, width) > 2 else 0
    shifts = 0, reach // 2, reach
    grids = (values[n : height - reach + n : step, n : width - reach + n : step] for n in shifts)
    return np.stack([grid.ravel() for grid in grids])


def _bulk_top(triples: np.ndarray) -> float:
    """The highest value, hot pixels aside. Small bright objects count, since they form patches."""
    tops = []
    for values, share in ((triples[0], _SCATTERED_SHARE), (triples.min(0), _PATCH_SHARE)):
        known = values[~np.isnan(values)]
        if len(known):
            rank = len(known) - 1 - int(share * len(known))
            tops.append(float(np.partition(known, rank)[rank]))
    return max(tops, default=math.nan)


class CameraScale:
    """One scale for the frames of a camera, so that a dim frame stays dim.

    Unless `bit_depth` states it, it is the deepest that any frame so far has needed.
    """

    def __init__(self, bit_depth: int | None = None) -> None:
        self._bit_depth = bit_depth
        self._levels = of_depth(8 if bit_depth is None else bit_depth)

    def to_bytes(self, frame: np.ndarray) -> np.ndarray:
        """A frame of integers of more than 8 bits as bytes; any other as it is."""
        if frame.dtype.kind not in "ui" or frame.itemsize == 1 or frame.ndim < 2 or not frame.size:
            return frame
        if frame.ndim == 3 and frame.shape[2] in (2, 4):
            frame = frame[..., :-1]
        self._levels = widest([self._levels, of_array(frame, self._bit_depth)])
        return self._levels.to_bytes(frame)
