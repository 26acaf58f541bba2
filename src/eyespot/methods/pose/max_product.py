"""The best pose for every place of the root, by max-product messages over the tree of parts.

Scores are (parts, types, rows, columns), and a placement is a type, a column and a row. One kernel
passes all the messages: a close search has maps too small to pay for a call per part.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In3, Out3, f32, i64, inline, kernel
from eyespot._native.simd import LANES32, Vector, item, load, maximum, store
from eyespot._native.threads import scratch

REACH = 4
"""The longest stretch of a spring along each axis, in cells. The kernels spell it out."""

_STRETCHES = 2 * REACH + 1
_BAND = 16
"""The rows of a message that are made at a time, so that they stay in the cache."""
_MARGIN = 2 * LANES32
"""The columns of -inf on either side of a band: at least a vector, and twice the reach."""
NARROWEST = 16
"""Maps are padded to so many columns, which hold a vector and all the stretches."""


class Springs(NamedTuple):
    """How parts 1 and up hang from their parents, laid out for the kernels.

    Attributes:
        anchors: (links, types, 2) x and y from the parent to the part at rest.
        costs: (links * types, 2, 9) of each stretch along x, and along y.
        affinity: (links, types, types) for the parent's type and the part's.
    """

    parents: In[i64]
    anchors: In3[i64]
    costs: In3[f32]
    affinity: In3[f32]

    @classmethod
    def of(cls, parents: np.ndarray, springs: np.ndarray, affinity: np.ndarray) -> Self:
        """From (links, types, 6) rows of `ops.distance_transform.Spring`."""
        stretches = np.arange(-REACH, REACH + 1, dtype=f32)
        squares, linears = springs[..., 0:4:2, None], springs[..., 1:4:2, None]
        costs = (squares * stretches + linears) * stretches
        anchors = springs[..., 4:].astype(i64)
        return cls(parents, anchors, costs.reshape(-1, 2, _STRETCHES), affinity)


class MaxProduct:
    """Passes messages from the leaves to the root. The scores may be overwritten.

    Args:
        scores: at least `NARROWEST` columns wide, if they are still to be filled.
        filling: fills the scores from the last map back, and after each step yields the first map
            that is done. A part's messages are then added while it is still in the cache.

    Attributes:
        beliefs: shaped as the scores: the best score of each part with all that hang from it.
    """

    def __init__(self, scores: np.ndarray, springs: Springs, filling: Iterable[int] = (0,)) -> None:
        parts, types, rows, columns = scores.shape
        if columns < NARROWEST:
            narrow, scores = scores, np.full((parts, types, rows, NARROWEST), -np.inf, f32)
            scores[..., :columns] = narrow
        self._maps, self._springs = scores.reshape(parts * types, rows, -1), springs
        self.beliefs = scores[..., :columns]
        width = -(-scores.shape[3] // LANES32) * LANES32 + 2 * _MARGIN
        swept = scratch("swept band", types * _BAND * width, f32).reshape(types, _BAND, width)
        swept.fill(-np.inf)
        moved = scratch("moved band", types * _BAND * LANES32, f32).reshape(_BAND, types, LANES32)
        end = parts
        for first_map in filling:
            first = -(-first_map // types)
            _pass_up(self._maps, springs, first, end, swept, moved)
            end = first

    @property
    def root(self) -> np.ndarray:
        """(rows, columns) the score of the best pose with its root at each place."""
        return np.asarray(self.beliefs[0].max(0))

    def poses(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(N, parts, 3) the placements behind N finite scores of `root`."""
        placed = np.empty((len(rows), len(self.beliefs), 3), i64)
        placed[:, 0, 0] = self.beliefs[0][:, rows, columns].argmax(0)
        placed[:, 0, 1], placed[:, 0, 2] = columns, rows
        _pass_down(self._maps, self._springs, placed)
        return placed


@inline
def _three(array: np.ndarray, at: int) -> tuple:
    return load(array, at, LANES32), load(array, at + 1, LANES32), load(array, at + 2, LANES32)


@inline
def _nine(array: np.ndarray, at: int) -> tuple:
    """Vectors that start at nine neighbouring elements. The `+` joins tuples."""
    return _three(array, at) + _three(array, at + 3) + _three(array, at + 6)


@inline
def _three_costs(costs: In3[f32], at: int) -> tuple:
    return item(costs, at), item(costs, at + 1), item(costs, at + 2)


@inline
def _costs(springs: Springs, spring: int, axis: int) -> tuple:
    """A spring's nine costs as values, which then stay in registers."""
    costs, at = springs.costs, (2 * spring + axis) * _STRETCHES
    return _three_costs(costs, at) + _three_costs(costs, at + 3) + _three_costs(costs, at + 6)


@inline
def _best_of(scores: tuple, costs: tuple) -> Vector:
    """The best of nine vectors, each less its cost."""
    low = maximum(maximum(scores[0] - costs[0], scores[1] - costs[1]), scores[2] - costs[2])
    middle = maximum(maximum(scores[3] - costs[3], scores[4] - costs[4]), scores[5] - costs[5])
    high = maximum(maximum(scores[6] - costs[6], scores[7] - costs[7]), scores[8] - costs[8])
    return maximum(maximum(low, middle), high)


@inline
def _row(maps: np.ndarray, which: int, x: int, y: int) -> Vector:
    """A vector of one map, or -inf above and below it."""
    if 0 <= y < maps.shape[1]:
        return load(maps, (which * maps.shape[1] + y) * maps.shape[2] + x, LANES32)
    return simd.splat(f32(-np.inf), LANES32)


@inline
def _three_rows(maps: np.ndarray, which: int, x: int, y: int) -> tuple:
    return _row(maps, which, x, y - 1), _row(maps, which, x, y), _row(maps, which, x, y + 1)


@inline
def _rows_around(maps: np.ndarray, which: int, x: int, y: int) -> tuple:
    """The nine rows within reach of row `y`."""
    above, below = _three_rows(maps, which, x, y - 3), _three_rows(maps, which, x, y + 3)
    return above + _three_rows(maps, which, x, y) + below


@inline
def _sweep_down(
    maps: Out3[f32], springs: Springs, link: int, top: int, rows: int, swept: Out3[f32]
) -> None:
    """The distance transform along y of each type of a part, for a band of its parent's rows."""
    types, width = len(swept), maps.shape[2]
    for kind in range(types):
        spring, which = link * types + kind, (link + 1) * types + kind
        costs, rest = _costs(springs, spring, 1), top + item(springs.anchors, 2 * spring + 1)
        for block in range(0, width, LANES32):
            x = min(block, width - LANES32)
            near = _rows_around(maps, which, x, rest)
            for row in range(rows):
                at = (kind * _BAND + row) * swept.shape[2] + _MARGIN + x
                store(swept, at, _best_of(near, costs))
                entering = (_row(maps, which, x, rest + row + REACH + 1),)
                near = near[1:] + entering


@inline
def _sweep_across(
    swept: Out3[f32], springs: Springs, link: int, x: int, rows: int, moved: Out3[f32]
) -> None:
    """The distance transform along x, for one vector of the parent's columns."""
    types, _, length = swept.shape
    for kind in range(types):
        spring = link * types + kind
        costs, left = _costs(springs, spring, 0), x + item(springs.anchors, 2 * spring) - REACH
        # Farther out there is only more of the margin.
        left = min(max(_MARGIN + left, 0), length - LANES32 - 2 * REACH)
        for row in range(rows):
            near = _nine(swept, (kind * _BAND + row) * length + left)
            store(moved, (row * types + kind) * LANES32, _best_of(near, costs))


@inline
def _add_message(
    moved: Out3[f32], row: int, springs: Springs, link: int, maps: Out3[f32], at: int, fresh: Vector
) -> None:
    """For each type of the parent, add the best of the part's types to the `fresh` lanes."""
    types, plane = moved.shape[1], maps.shape[1] * maps.shape[2]
    # Three of the parent's types share each load; past the last, the last is repeated.
    for first in range(0, types, 3):
        one = (link * types + first) * types
        two = (link * types + min(first + 1, types - 1)) * types
        three = (link * types + min(first + 2, types - 1)) * types
        a = b = c = simd.splat(f32(-np.inf), LANES32)
        for kind in range(types):
            own = load(moved, (row * types + kind) * LANES32, LANES32)
            a = maximum(own + item(springs.affinity, one + kind), a)
            b = maximum(own + item(springs.affinity, two + kind), b)
            c = maximum(own + item(springs.affinity, three + kind), c)
        for above in range(first, min(first + 3, types)):
            place = at + above * plane
            store(maps, place, load(maps, place, LANES32) + simd.where(fresh, a, f32(0)))
            a, b = b, c


@kernel
def _pass_up(
    maps: Out3[f32], springs: Springs, first: int, end: int, swept: Out3[f32], moved: Out3[f32]
) -> None:
    """To the parts in `first:end`, add each child's distance transform at its best type."""
    (_, height, width), types = maps.shape, len(swept)
    for link in range(len(springs.parents) - 1, -1, -1):
        if not first <= springs.parents[link] < end:
            continue
        for top in range(0, height, _BAND):
            rows = min(_BAND, height - top)
            _sweep_down(maps, springs, link, top, rows, swept)
            for block in range(0, width, LANES32):
                x = min(block, width - LANES32)
                _sweep_across(swept, springs, link, x, rows, moved)
                # The last vector of a row overlaps the one before, whose lanes are done.
                fresh = simd.iota(f32, LANES32) >= f32(block - x)
                for row in range(rows):
                    at = (springs.parents[link] * types * height + top + row) * width + x
                    _add_message(moved, row, springs, link, maps, at, fresh)


@inline
def _best_column(
    maps: In3[f32], which: int, springs: Springs, spring: int, x: int, y: int
) -> tuple[f32, int]:
    """The best score less its stretch around a part's place at rest, and its column."""
    width, best, column = maps.shape[2], f32(-np.inf), 0
    first, end = max(x - REACH, 0), min(x + REACH + 1, width)
    for block in range(first, end, LANES32):
        left = min(block, width - LANES32)
        scores = _best_of(_rows_around(maps, which, left, y), _costs(springs, spring, 1))
        for own in range(block, min(block + LANES32, end)):
            cost = item(springs.costs, 2 * spring * _STRETCHES + REACH + own - x)
            score = simd.lane(scores, own - left) - cost
            if score > best:
                best, column = score, own
    return best, column


@inline
def _best_row(maps: In3[f32], which: int, springs: Springs, spring: int, x: int, y: int) -> int:
    """The row that gave a column its score, for a part that rests on row `y`."""
    best, row = f32(-np.inf), 0
    for own in range(max(y - REACH, 0), min(y + REACH + 1, maps.shape[1])):
        score = maps[which, own, x] - springs.costs[spring, 1, REACH + own - y]
        if score > best:
            best, row = score, own
    return row


@kernel
def _pass_down(maps: In3[f32], springs: Springs, placed: Out3[i64]) -> None:
    """Place each part given its parent. Searching again is quicker than keeping pointers."""
    types = springs.affinity.shape[1]
    for pose in range(len(placed)):
        for link in range(len(springs.parents)):
            part, above = link + 1, placed[pose, springs.parents[link]]
            best, chosen, column = f32(-np.inf), 0, 0
            for kind in range(types):
                x = above[1] + springs.anchors[link, kind, 0]
                y = above[2] + springs.anchors[link, kind, 1]
                score, own = _best_column(
                    maps, part * types + kind, springs, link * types + kind, x, y
                )
                score += springs.affinity[link, above[0], kind]
                if score > best:
                    best, chosen, column = score, kind, own
            y = above[2] + springs.anchors[link, chosen, 1]
            row = _best_row(maps, part * types + chosen, springs, link * types + chosen, column, y)
            placed[pose, part, 0], placed[pose, part, 1], placed[pose, part, 2] = (
                chosen,
                column,
                row,
            )
