"""Backpropagation through a convolutional network at a few chosen cells.

Nearly all cells of a map are easy background. Computing only what the chosen ones depend on is
several times cheaper than whole maps, and gives the same slopes.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from eyespot._native.jit import In, In2, Out2, f32, i64, kernel
from eyespot._native.simd import load, store
from eyespot.convnet.floats import RELU, FloatLayer

ReadCells = Callable[[int, np.ndarray], np.ndarray]
"""An input's (N, channels) values at some of its cells, given the input's number."""


@kernel
def _add_rows(rows: In2[f32], places: In[i64], sums: Out2[f32]) -> None:
    """`np.add.at(sums, places, rows)`, for rows of a multiple of 8 values."""
    width = rows.shape[1]
    for n in range(len(places)):
        for x in range(0, width, 8):
            at = places[n] * width + x
            store(sums, at, load(sums, at, 8) + load(rows, n * width + x, 8))


def _windows(count: int, side: int, source_side: int, offsets: np.ndarray) -> np.ndarray:
    """(cells, offsets squared) the source cells of each cell. Those outside get the last number."""
    along = (np.arange(side) * source_side // side)[:, None] + offsets
    outside = (along < 0) | (along >= source_side)
    cells = along[:, None, :, None] * source_side + along[None, :, None, :]
    cells = cells + np.arange(count).reshape(-1, 1, 1, 1, 1) * source_side**2
    cells[:, outside[:, None, :, None] | outside[None, :, None, :]] = count * source_side**2
    return cells.reshape(count * side**2, -1)


class SparseNetwork:
    """Runs `layers` on batches of `count` square views, whose input maps have `input_sides`.

    Cells are numbered through a batch by view, row and column. The weights are shared with the
    layers given, so changing those changes the network.
    """

    def __init__(
        self, layers: Sequence[FloatLayer], input_sides: Sequence[int], count: int
    ) -> None:
        self._inputs, self._count = len(input_sides), count
        self._layers = dict(enumerate(layers, self._inputs))
        self.sides = list(input_sides)
        self._reads: dict[int, list[tuple[int, np.ndarray]]] = {}
        for number, layer in self._layers.items():
            side = self.sides[layer.source] // layer.stride
            self.sides.append(side)
            offsets = np.arange(layer.weights.shape[1]) - layer.padding
            reads = [(layer.source, offsets)]
            reads += [] if layer.added is None else [(layer.added, np.zeros(1, int))]
            self._reads[number] = [
                (source, _windows(count, side, self.sides[source], own)) for source, own in reads
            ]

    def _trace(self, wanted: Mapping[int, np.ndarray]) -> list[np.ndarray]:
        """The cells of each map that are needed. It notes which rows each layer reads."""
        needed = [np.zeros(self._count * side**2 + 1, bool) for side in self.sides]
        for number, own in wanted.items():
            needed[number][own] = True
        cells, windows = [np.zeros(0, int)] * len(needed), {}
        for number in reversed(range(len(needed))):
            cells[number] = np.flatnonzero(needed[number][:-1])
            reads = self._reads.get(number, ())
            windows[number] = [(source, table[cells[number]]) for source, table in reads]
            for source, own in windows[number]:
                needed[source][own] = True
        ranks = [np.empty(len(each), i64) for each in needed]
        for rank, own in zip(ranks, cells, strict=True):
            rank[own], rank[-1] = np.arange(len(own)), len(own)
        self._rows = {n: [ranks[source][own] for source, own in windows[n]] for n in self._layers}
        self._wanted = {number: ranks[number][own] for number, own in wanted.items()}
        return cells

    def forward(self, read: ReadCells, wanted: Mapping[int, np.ndarray]) -> dict[int, np.ndarray]:
        """The values at the `wanted` cells of some maps. No cell may be named twice."""
        cells = self._trace(wanted)
        # Each map's last row is the zero that lies outside.
        self.values = [read(number, cells[number]) for number in range(self._inputs)]
        self._columns = {}
        for number, layer in self._layers.items():
            rows, weights = self._rows[number], layer.weights.reshape(len(layer.bias), -1)
            columns = self.values[layer.source].take(rows[0].ravel(), 0)
            self._columns[number] = columns.reshape(-1, weights.shape[1])
            self.values.append(np.empty((len(cells[number]) + 1, len(weights)), f32))
            values = np.matmul(self._columns[number], weights.T, out=self.values[-1][:-1])
            self.values[-1][-1] = 0
            values += layer.bias
            if layer.added is not None:
                values += self.values[layer.added].take(rows[1].ravel(), 0)
            if layer.limits == RELU:
                np.maximum(values, 0, out=values)
        return {number: self.values[number][rows] for number, rows in self._wanted.items()}

    def backward(self, slopes: Mapping[int, np.ndarray]) -> list[np.ndarray]:
        """From the slopes at what `forward` gave: those of each layer's flat weights and bias."""
        at_maps = {number: np.zeros_like(self.values[number]) for number in self._layers}
        for number, own in slopes.items():
            at_maps[number][self._wanted[number]] = own
        found: list[np.ndarray] = []
        for number, layer in reversed(self._layers.items()):
            own, rows = at_maps[number][:-1], self._rows[number]
            if layer.limits == RELU:
                own *= self.values[number][:-1] > 0
            found[:0] = own.T @ self._columns[number], np.ones(len(own), f32) @ own
            if layer.added is not None:
                _add_rows(own, rows[1].ravel(), at_maps[layer.added])
            if layer.source >= self._inputs:
                back = own @ layer.weights.reshape(len(layer.bias), -1)
                back = back.reshape(-1, layer.weights.shape[3])
                _add_rows(back, rows[0].ravel(), at_maps[layer.source])
        return found
