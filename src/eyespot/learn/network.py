"""Small convolutional or dense networks, run in bytes.

Activations have seven bits and weights eight, so the sums are exact on every processor. Pictures
are (N, height, width, channels), and a dense layer is a filter as large as its input.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, f32, i8, i32, inline, kernel, u8
from eyespot._native.simd import LANES8, LANES32, Vector, add_quads, convert, item, load, put, store
from eyespot.storage import Stored, require, require_array

LARGEST = 127
CELL = 16
"""Layers give a multiple of this many channels."""
_SPARE = 4
_LONGEST_FILTER = 100_000
_NO_BYTES, _NO_FLOATS = np.zeros(0, u8), np.zeros(0, f32)


class _Filters(NamedTuple):
    weights: In[i8]
    """(groups of outputs, filter rows, quads of a row, outputs of a group, 4)."""
    scale: In[f32]
    bias: In[f32]
    rows: int
    quads: int


class _Places(NamedTuple):
    within: In[i32]
    pitch: int
    size: int
    """The bytes of a row, and of a whole input."""


@inline
def _quad(source: In[u8], at: int) -> Vector:
    word = simd.lane(simd.reinterpret(load(source, at, 4), i32), 0)
    return simd.reinterpret(simd.splat(word, LANES32), u8)


@inline
def _add_four(sums: Vector, source: In[u8], starts: Vector, at: int, weights: Vector) -> Vector:
    return (
        add_quads(sums[0], _quad(source, starts[0] + at), weights),
        add_quads(sums[1], _quad(source, starts[1] + at), weights),
        add_quads(sums[2], _quad(source, starts[2] + at), weights),
        add_quads(sums[3], _quad(source, starts[3] + at), weights),
    )


@inline
def _four_starts(starts: In[i32], first: int) -> tuple[int, int, int, int]:
    last = len(starts) - 1
    a, b = item(starts, min(first, last)), item(starts, min(first + 1, last))
    return a, b, item(starts, min(first + 2, last)), item(starts, min(first + 3, last))


@kernel
def _apply(
    source: In[u8],
    places: _Places,
    filters: _Filters,
    starts: Out[i32],
    activations: Out[u8],
    outputs: Out[f32],
) -> None:
    """Eight places at a time, with outputs in the lanes. Whichever result has room is filled."""
    channels, zero = len(filters.scale), simd.splat(i32(0), LANES32)
    each, pitch = len(places.within), places.pitch
    for picture in range(len(starts) // each):
        for n in range(each):
            put(starts, picture * each + n, picture * places.size + item(places.within, n))
    for place in range(0, len(starts), 8):
        near, far = _four_starts(starts, place), _four_starts(starts, place + 4)
        for channel in range(0, channels, LANES32):
            first = second = zero, zero, zero, zero
            at = channel * filters.rows * filters.quads * 4
            for row in range(filters.rows):
                for offset in range(row * pitch, row * pitch + 4 * filters.quads, 4):
                    weights = load(filters.weights, at, LANES8)
                    first = _add_four(first, source, near, offset, weights)
                    second = _add_four(second, source, far, offset, weights)
                    at += LANES8
            scale, bias = (
                load(filters.scale, channel, LANES32),
                load(filters.bias, channel, LANES32),
            )
            for n, sums in enumerate(first + second):
                values = convert(sums, f32) * scale + bias
                to = (place + n) * channels + channel
                if len(outputs):
                    store(outputs, to, values)
                else:
                    values = simd.minimum(simd.maximum(values + 0.5, 0), LARGEST)
                    store(activations, to, convert(convert(values, i32), u8))


@dataclass(frozen=True, eq=False)
class Layer(Stored, kind="layer"):
    """`scale * sum(weights * input) + bias`; weights are (outputs, height, width, inputs)."""

    weights: np.ndarray
    scale: np.ndarray
    bias: np.ndarray
    stride: int = 1

    def __post_init__(self) -> None:
        require_array(self.weights, "weights", i8, (None, None, None, None))
        require_array(self.scale, "scale", f32, self.weights.shape[:1])
        require_array(self.bias, "bias", f32, self.weights.shape[:1])
        require(self.weights.size and 1 <= self.stride <= 64, "a layer is empty")
        require(self.weights[0].size <= _LONGEST_FILTER, "a filter is too large")

    @classmethod
    def rounded(
        cls,
        weights: np.ndarray,
        bias: np.ndarray,
        stride: int = 1,
        centre: np.ndarray | None = None,
    ) -> Self:
        """From floats that apply to the input less `centre`, about which the error is least."""
        scale = np.maximum(np.abs(weights).max((1, 2, 3), keepdims=True), 1e-12) / LARGEST
        whole = np.rint(weights / scale)
        if centre is not None:
            bias = bias - (whole * scale * centre).sum((1, 2, 3))
        return cls(whole.astype(i8), scale.ravel().astype(f32), bias.astype(f32), stride)

    @cached_property
    def _filters(self) -> _Filters:
        count, rows = self.weights.shape[:2]
        flat = self.weights.reshape(count, rows, -1)
        spare = 0, -count % CELL
        padded = np.pad(flat, (spare, (0, 0), (0, -flat.shape[2] % 4)))
        packed = padded.reshape(-1, LANES32, rows, padded.shape[2] // 4, 4).transpose(0, 2, 3, 1, 4)
        scale, bias = np.pad(self.scale, spare), np.pad(self.bias, spare)
        return _Filters(packed.ravel(), scale, bias, rows, packed.shape[2])

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, int, int]:
        count, rows, columns, inputs = self.weights.shape
        fits = shape[0] >= rows and shape[1] >= columns and shape[2] == inputs
        require(fits, "the layers do not fit together")
        return (shape[0] - rows) // self.stride + 1, (shape[1] - columns) // self.stride + 1, count

    def places(self, shape: tuple[int, ...]) -> _Places:
        """Where the filter lies in each input of that shape."""
        (rows, columns, _), pitch = self.result_shape(shape), shape[1] * shape[2]
        within = np.add.outer(np.arange(rows) * pitch, np.arange(columns) * shape[2])
        return _Places((within.ravel() * self.stride).astype(i32), pitch, shape[0] * pitch)

    def apply(self, source: np.ndarray, count: int, places: _Places, last: bool) -> np.ndarray:
        """Inputs and results are flat arrays of `count` pictures, with spare room at the end."""
        filters, total = self._filters, count * len(places.within)
        result = np.empty((total + 8) * len(filters.scale), f32 if last else u8)
        results = (_NO_BYTES, result) if last else (result, _NO_FLOATS)
        _apply(source, places, filters, np.empty(total, i32), *results)
        return result


@dataclass(frozen=True, eq=False)
class Network(Stored, kind="network"):
    """Layers with rectifiers between them, from bytes of `shape` to one row of numbers."""

    layers: tuple[Layer, ...]
    shape: tuple[int, int, int]

    def __post_init__(self) -> None:
        require(self.layers and all(isinstance(layer, Layer) for layer in self.layers), "no layers")
        require_array(np.array(self.shape), "shape", np.int64, (3,), below=1024)
        shape = self.shape
        for layer in self.layers:
            require(shape is self.shape or shape[2] % CELL == 0, "a layer has an odd width")
            shape = layer.result_shape(shape)
            require(np.prod(shape) < 2**20, "a layer is too large")
        require(shape[:2] == (1, 1) and np.prod(self.shape) < 2**20, "the network has no end")

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].bias)

    @cached_property
    def _places(self) -> list[_Places]:
        shapes = accumulate(self.layers, lambda s, layer: layer.result_shape(s), initial=self.shape)
        return list(map(Layer.places, self.layers, shapes))

    def run(self, inputs: np.ndarray) -> np.ndarray:
        """(N, outputs) for N inputs of `shape`. The first layer sees half of each byte."""
        if len(inputs) > 512:
            return np.concatenate(
                [self.run(inputs[n : n + 512]) for n in range(0, len(inputs), 512)]
            )
        count, shape = len(inputs), self.shape
        values = np.empty(count * shape[0] * shape[1] * shape[2] + _SPARE, u8)
        np.right_shift(inputs.ravel(), 1, out=values[:-_SPARE])
        for layer, places in zip(self.layers, self._places, strict=True):
            values = layer.apply(values, count, places, layer is self.layers[-1])
        return values.reshape(count + 8, -1)[:count, : self.outputs]

    @classmethod
    def rounded(
        cls,
        layers: Sequence[tuple[np.ndarray, np.ndarray, int]],
        peaks: Sequence[np.ndarray],
        centre: np.ndarray,
    ) -> Self:
        """From each layer's float weights, bias and stride.

        The first applies to whole bytes less `centre`, which has the input's shape. `peaks` holds
        the largest activation worth keeping for each channel of all layers but the last.
        """
        rounded, unit = [], np.array(2.0)
        for n, (weights, bias, stride) in enumerate(layers):
            step = np.maximum(peaks[n], 1e-6) / LARGEST if n < len(peaks) else np.ones(len(bias))
            rows, columns = weights.shape[1:3]
            middle = None if n else (centre[:rows, :columns] - 0.5) / 2
            scaled = weights * unit / step[:, None, None, None]
            rounded.append(Layer.rounded(scaled, bias / step, stride, middle))
            unit = step
        return cls(tuple(rounded), centre.shape)
