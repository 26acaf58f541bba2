"""Boosted trees as a soft cascade, over a planar map of bytes, with a window in each lane."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, i16, i32, i64, kernel, u8
from eyespot._native.simd import LANES8, convert, item, put
from eyespot._native.threads import scratch
from eyespot.features.base import Features
from eyespot.learn.tree_lanes import GROUP, Heaps, group_votes
from eyespot.learn.trees import UNIT, Trees
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Hits, Scorer
from eyespot.storage import require, require_array


class _Cascade(NamedTuple):
    places: In2[i32]
    """The channel, row and column that each node reads."""
    floors: In[i16]


@kernel
def _scan(
    cells: In[u8],
    table: In2[i64],
    tall: int,
    wide: int,
    cascade: _Cascade,
    heaps: Heaps,
    offsets: Out[i32],
    hits: Out2[i32],
) -> int:
    """Rows run on into each other, so a few lanes straddle the edge; their hits are dropped."""
    places, nodes, found = cascade.places, len(offsets), 0
    for level in range(len(table)):
        start, height, width = table[level, 0], table[level, 2], table[level, 3]
        for n in range(nodes):
            row = item(places, n) * height + item(places, nodes + n)
            put(offsets, n, row * width + item(places, 2 * nodes + n))
        count = (
            (height - tall) * width + width - wide + 1 if height >= tall and width >= wide else 0
        )
        for block in range(0, count, LANES8):
            score, alive = simd.splat(i16(0), LANES8), -1
            for group in range(len(cascade.floors)):
                score += convert(group_votes(cells, start + block, offsets, heaps, group), i16)
                alive &= simd.bits(score >= item(cascade.floors, group))
                if not alive:
                    break
            while alive:
                lane = simd.lowest_bit(alive)
                alive &= alive - 1
                row, column = divmod(block + lane, width)
                if block + lane < count and column + wide <= width:
                    hits[found, 0], hits[found, 1], hits[found, 2] = level, row, column
                    hits[found, 3] = simd.lane(score, lane)
                    found += 1
    return found


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeScorer(Scorer, kind="tree-scorer"):
    """A window passes if its running score reaches the floor after every `GROUP` trees.

    Attributes:
        floors: in the trees' units.
        channels: the number of planes in the map.
        interleaved: the trees' features count through (rows, columns, channels), as the source's
            `windows` gives them, instead of (channels, rows, columns).
    """

    trees: Trees
    floors: np.ndarray
    channels: int
    interleaved: bool = False

    def __post_init__(self) -> None:
        require(isinstance(self.trees, Trees) and len(self.trees), "there are no trees")
        require(len(self.trees) % GROUP == 0, f"the trees do not come in groups of {GROUP}")
        require_array(self.floors, "floors", i16, (len(self.trees) // GROUP,))
        cells = self.channels * self.window.rows * self.window.columns
        require(self.trees.features.max() < cells, "a tree reads outside its window")

    def check(self, features: Features) -> None:
        """The map's depth is checked at each scan."""

    @cached_property
    def places(self) -> np.ndarray:
        """(3, trees, nodes) the channel, row and column that each node reads."""
        grid = self.window.rows, self.window.columns
        if self.interleaved:
            return np.roll(np.unravel_index(self.trees.features, (*grid, self.channels)), 1, 0)
        return np.array(np.unravel_index(self.trees.features, (self.channels, *grid)))

    @cached_property
    def _cascade(self) -> _Cascade:
        places = np.ascontiguousarray(self.places.reshape(3, -1), i32)
        return _Cascade(places, np.array(self.floors))

    def scan(self, pyramid: Pyramid, index: int) -> Hits | None:
        return next(iter(self.scan_group(pyramid, [index], range(index, index + 1))), None)

    def scan_group(self, pyramid: Pyramid, group: list[int], wanted: range) -> list[Hits]:
        own = [index for index in group if index in wanted]
        if not own:
            return []
        (cells, table), first, window = pyramid.stack(group), group.index(own[0]), self.window
        if table[0, 1] != self.channels or len(cells) >= 2**31:
            require(False, f"the trees cannot read a map of shape {table[0, 1:]}")
        offsets = np.empty(self._cascade.places.shape[1], i32)
        hits = scratch("tree hits", len(cells) // self.channels * 4, i32).reshape(-1, 4)
        table = table[first : first + len(own)]
        model = self._cascade, self.trees.heaps
        count = _scan(cells, table, window.rows, window.columns, *model, offsets, hits)
        if not count:
            return []
        level, row, column, score = hits[:count].T.copy()
        return [Hits(np.array(own)[level], row, column, score / UNIT)]

    def describe(self, pyramid: Pyramid, hits: Hits) -> Any:
        if not self.interleaved:
            return super().describe(pyramid, hits)
        regions = self.boxes(pyramid, hits, whole=True)
        return pyramid.source.windows(regions, self.window.rows, self.window.columns)


def sloping_floors(trees: Trees, *, start: float = -1.0, end: float = -2.0) -> np.ndarray:
    """Floors that run straight from one score to another."""
    return np.rint(np.linspace(start, end, len(trees) // GROUP) * UNIT).astype(i16)
