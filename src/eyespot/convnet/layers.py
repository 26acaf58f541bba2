"""The layers of a network in bytes, and the bounds that keep their sums exact.

A map is (height, width, channels) of seven-bit values. Maps are numbered: the network's inputs
first, then the result of each layer.
"""

from dataclasses import dataclass

import numpy as np

from eyespot._native.jit import f32, i8, u8
from eyespot.storage import Stored, require, require_array

LARGEST = 127
BLOCK = 16
"""Layers give a multiple of this many channels, and read this many bytes at a time."""
WEIGHT_SUM = 32767 // LARGEST
"""The most that the weights of one sign may add up to where their products share 16 bits."""
DEPTHWISE_SCALES = 2.0**-8, 0.499
"""The range of `scale` in which a depthwise layer's 16-bit arithmetic holds."""
_MOST_CHANNELS = 4096
_LONGEST_SIDE = 8


def in_blocks(weights: np.ndarray) -> np.ndarray:
    """(outputs, side, side, inputs) as (outputs, blocks, 4, 4), each filter row in whole blocks."""
    rows = weights.reshape(*weights.shape[:2], -1)
    return np.pad(rows, ((0, 0), (0, 0), (0, -rows.shape[2] % BLOCK))).reshape(len(rows), -1, 4, 4)


def largest_sums(weights: np.ndarray) -> np.ndarray:
    """For each output, the value that `WEIGHT_SUM` bounds."""
    count = len(weights)
    if weights.shape[3] == 1:
        groups = weights.reshape(count, 1, -1)
    else:
        groups = in_blocks(weights).reshape(count, -1, 4, 2, 2).swapaxes(2, 3).reshape(count, -1, 8)
    groups = groups.astype(f32)
    return np.asarray((np.abs(groups).sum(2) + np.abs(groups.sum(2))).max(1) / 2)


@dataclass(frozen=True, eq=False)
class Input(Stored, kind="convnet-input"):
    """A map that the caller gives. `zero` has each channel's value beyond the edges."""

    zero: np.ndarray
    stride: int = 1

    def __post_init__(self) -> None:
        require_array(self.zero, "an input's zero", u8, (None,), below=LARGEST + 1)
        fits = 0 < len(self.zero) <= _MOST_CHANNELS
        require(fits and len(self.zero) % 4 == 0 and self.stride >= 1, "an input is impossible")


@dataclass(frozen=True, eq=False)
class Convolution(Stored, kind="convolution"):
    """`scale * sum(weights * source) + bias + gain * added`, rounded down and clipped to 0..127.

    The clipping is the rectifier. A map that may be negative has its zero above 0 instead.

    Attributes:
        weights: (outputs, side, side, inputs), or (channels, 3, 3, 1) for a depthwise layer.
        source, added: numbers of maps. `added` has the result's stride, or twice that.
        zero: the result's value beyond its edges; None leaves the result in floats, unrounded.
    """

    weights: np.ndarray
    scale: np.ndarray
    bias: np.ndarray
    source: int
    stride: int = 1
    padding: int = 0
    zero: np.ndarray | None = None
    added: int | None = None
    gain: np.ndarray | None = None

    def __post_init__(self) -> None:
        require_array(self.weights, "weights", i8, (None, None, None, None))
        count, side = self.channels, self.side
        fits = 0 < count <= _MOST_CHANNELS and count % BLOCK == 0 and self.weights.shape[2] == side
        require(fits and 0 <= self.padding < side <= _LONGEST_SIDE, "a layer has an odd shape")
        require(self.stride in (1, 2, 4) and self.weights.size, "a layer's stride is impossible")
        require(largest_sums(self.weights).max() <= WEIGHT_SUM, "a layer's weights are too large")
        require_array(self.scale, "scale", f32, (count,))
        require_array(self.bias, "bias", f32, (count,))
        if self.zero is not None:
            require_array(self.zero, "zero", u8, (count,), below=LARGEST + 1)
        if self.added is not None:
            require_array(self.gain, "gain", f32, (count,))
        if self.depthwise:
            plain = side == 3 and self.added is None and self.zero is not None
            low, high = f32(DEPTHWISE_SCALES[0]), f32(DEPTHWISE_SCALES[1])
            in_range = low <= self.scale.min() and self.scale.max() <= high
            require(plain and in_range, "a depthwise layer is impossible")

    @property
    def channels(self) -> int:
        return len(self.weights)

    @property
    def side(self) -> int:
        return int(self.weights.shape[1])

    @property
    def depthwise(self) -> bool:
        return bool(self.weights.shape[3] == 1)
