"""Small convolutional or dense networks, run in bytes.

Activations have seven bits and weights eight, so the sums are exact on every processor. Pictures
are (N, height, width, channels), and a dense layer is a filter as large as its input.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, f32, i8, i32, i64, inline, kernel, u8
from eyespot._native.simd import LANES8, LANES32, Vector, add_quads, convert, item, load, put, store
from eyespot.storage import Stored, require, require_array

LARGEST = 127
CELL = 16
"""Layers give a multiple of this many channels."""
_SPARE = 8
_BATCH = 256
_LONGEST_FILTER = 100_000


class _Program(NamedTuple):
    """All layers end to end."""

    weights: In[i8]
    """For each layer (groups of outputs, filter rows, quads of a row, outputs of a group, 4)."""
    scale: In[f32]
    bias: In[f32]
    places: In[i32]
    """Where in an input each place of the filter starts."""
    table: In2[i64]
    """A row a layer: its channels, rows, quads and places, and the bytes of a row and an input."""


@inline
def _add_four(sums: Vector, source: In[u8], starts: Vector, at: int, weights: Vector) -> Vector:
    return (
        add_quads(sums[0], simd.load_repeated(source, starts[0] + at, LANES8), weights),
        add_quads(sums[1], simd.load_repeated(source, starts[1] + at, LANES8), weights),
        add_quads(sums[2], simd.load_repeated(source, starts[2] + at, LANES8), weights),
        add_quads(sums[3], simd.load_repeated(source, starts[3] + at, LANES8), weights),
    )


@inline
def _four_starts(starts: In[i32], first: int) -> tuple[int, int, int, int]:
    last = len(starts) - 1
    a, b = item(starts, min(first, last)), item(starts, min(first + 1, last))
    return a, b, item(starts, min(first + 2, last)), item(starts, min(first + 3, last))


@inline
def _apply(
    source: In[u8],
    starts: In[i32],
    layer: In[i64],
    weights: In[i8],
    scales: In[f32],
    biases: In[f32],
    activations: Out[u8],
    outputs: Out[f32],
) -> None:
    """Eight places at a time, with outputs in the lanes. `outputs` is filled if it has room."""
    channels, rows, quads, pitch = layer[0], layer[1], layer[2], layer[4]
    zero = simd.splat(i32(0), LANES32)
    for place in range(0, len(starts), 8):
        near, far = _four_starts(starts, place), _four_starts(starts, place + 4)
        for channel in range(0, channels, LANES32):
            first = second = zero, zero, zero, zero
            at = channel * rows * quads * 4
            for row in range(rows):
                for offset in range(row * pitch, row * pitch + 4 * quads, 4):
                    own = load(weights, at, LANES8)
                    first = _add_four(first, source, near, offset, own)
                    second = _add_four(second, source, far, offset, own)
                    at += LANES8
            scale, bias = load(scales, channel, LANES32), load(biases, channel, LANES32)
            for n, sums in enumerate(first + second):
                values = convert(sums, f32) * scale + bias
                to = (place + n) * channels + channel
                if len(outputs):
                    store(outputs, to, values)
                else:
                    values = simd.minimum(simd.maximum(values + 0.5, 0), LARGEST)
                    store(activations, to, convert(convert(values, i32), u8))


@kernel
def _run(
    program: _Program, count: int, values: Out2[u8], starts: Out[i32], outputs: Out[f32]
) -> None:
    """The inputs are in the first row of `values`, and the layers go from row to row."""
    weight = channel = place = 0
    for n in range(len(program.table)):
        layer = program.table[n]
        channels, places = layer[0], layer[3]
        for picture in range(count):
            for i in range(places):
                start = picture * layer[5] + item(program.places, place + i)
                put(starts, picture * places + i, start)
        _apply(
            values[n % 2],
            starts[: count * places],
            layer,
            program.weights[weight:],
            program.scale[channel:],
            program.bias[channel:],
            values[1 - n % 2],
            outputs[: len(outputs) * (n == len(program.table) - 1)],
        )
        weight += channels * layer[1] * layer[2] * 4
        channel, place = channel + channels, place + places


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

    def program(self, shape: tuple[int, ...]) -> _Program:
        """This layer alone, for inputs of that shape."""
        count, rows = self.weights.shape[:2]
        flat, spare = self.weights.reshape(count, rows, -1), (0, -count % CELL)
        padded = np.pad(flat, (spare, (0, 0), (0, -flat.shape[2] % 4)))
        quads = padded.shape[2] // 4
        packed = padded.reshape(-1, LANES32, rows, quads, 4).transpose(0, 2, 3, 1, 4)
        (down, across, _), pitch = self.result_shape(shape), shape[1] * shape[2]
        places = np.add.outer(np.arange(down) * pitch, np.arange(across) * shape[2]) * self.stride
        table = np.array([[len(padded), rows, quads, places.size, pitch, shape[0] * pitch]], i64)
        scale, bias = np.pad(self.scale, spare), np.pad(self.bias, spare)
        return _Program(packed.ravel(), scale, bias, places.ravel().astype(i32), table)

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, int, int]:
        count, rows, columns, inputs = self.weights.shape
        fits = shape[0] >= rows and shape[1] >= columns and shape[2] == inputs
        require(fits, "the layers do not fit together")
        return (shape[0] - rows) // self.stride + 1, (shape[1] - columns) // self.stride + 1, count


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
    def _program(self) -> _Program:
        shapes = accumulate(self.layers, lambda s, layer: layer.result_shape(s), initial=self.shape)
        each = map(Layer.program, self.layers, shapes)
        return _Program(*map(np.concatenate, zip(*each, strict=True)))

    @cached_property
    def _room(self) -> list[int]:
        """For each input, the most bytes and places of any layer, and the padded outputs."""
        table = self._program.table
        return [int(table[:, 5].max()), int(table[:, 3].max()), int(table[-1, 0])]

    def run(self, inputs: np.ndarray) -> np.ndarray:
        """(N, outputs) for N inputs of `shape`. The first layer sees half of each byte."""
        if len(inputs) > _BATCH:
            batches = (inputs[n : n + _BATCH] for n in range(0, len(inputs), _BATCH))
            return np.concatenate(list(map(self.run, batches)))
        count, (size, places, channels) = len(inputs), self._room
        values, outputs = (
            np.empty((2, (count + _SPARE) * size), u8),
            np.empty((count + _SPARE, channels), f32),
        )
        np.right_shift(inputs.ravel(), 1, out=values[0, : count * math.prod(self.shape)])
        _run(self._program, count, values, np.empty(count * places, i32), outputs.ravel())
        return outputs[:count, : self.outputs]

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
