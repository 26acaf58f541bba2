"""Weights laid out for the kernels."""

from collections.abc import Sequence

import numpy as np

from eyespot._native.jit import f32, i16, u8
from eyespot._native.simd import LANES32
from eyespot.convnet.kernels import Parameters
from eyespot.convnet.layers import BLOCK, Convolution, in_blocks

_ALIGNMENT = 64
_TAP_PAIRS = np.array([(0, 3), (1, 4), (2, 5), (6, 7), (8, 9)])
"""Of a depthwise filter, counted by rows. The tenth tap is 0."""


def _in_halves(values: np.ndarray) -> np.ndarray:
    """Each row of (rows, channels, ...) as channels 0 to 7 of every block, and then the others."""
    return values.reshape(len(values), values.shape[1] // BLOCK, 2, -1).swapaxes(1, 2).ravel()


def _packed(layer: Convolution) -> Parameters:
    zeros = np.zeros(0, u8) if layer.zero is None else layer.zero
    if layer.depthwise:
        bias = np.rint(layer.bias / layer.scale).clip(-32768, 32767)
        words = _in_halves(np.stack([bias, np.rint(layer.scale * 65536)]).astype(i16))
        taps = np.pad(layer.weights.reshape(-1, 9), ((0, 0), (0, 1)))
        weights = _in_halves(taps[:, _TAP_PAIRS].swapaxes(0, 1))
        return Parameters(
            np.pad(weights, (0, -len(weights) % _ALIGNMENT)), np.zeros(0, f32), words, zeros
        )
    blocks = in_blocks(layer.weights)
    weights = blocks.reshape(-1, LANES32, *blocks.shape[1:]).transpose(0, 2, 3, 1, 4)
    floats = [layer.scale, layer.bias, *([] if layer.gain is None else [layer.gain])]
    return Parameters(weights.ravel(), np.concatenate(floats), np.zeros(0, i16), zeros)


def _joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """End to end, from the start of a cache line."""
    room = np.empty(sum(each.nbytes for each in arrays) + _ALIGNMENT, u8)
    aligned = room[-room.ctypes.data % _ALIGNMENT :][: len(room) - _ALIGNMENT]
    return np.concatenate(arrays, out=aligned.view(arrays[0].dtype))


def pack(layers: Sequence[Convolution]) -> tuple[Parameters, list[tuple[int, int, int]]]:
    """All parameters, and where each layer's weights, floats or words, and zeros start."""
    each = [_packed(layer) for layer in layers]
    lengths = np.array([[len(array) for array in own] for own in each])
    starts = [
        (weights, words if layer.depthwise else floats, zeros)
        for layer, (weights, floats, words, zeros) in zip(
            layers, (lengths.cumsum(0) - lengths).tolist(), strict=True
        )
    ]
    return Parameters(*map(_joined, zip(*each, strict=True))), starts
