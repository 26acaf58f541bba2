"""Weights laid out for the kernels."""

from collections.abc import Sequence

import numpy as np

from eyespot._native.jit import f32, i8, i16, u8
from eyespot._native.simd import LANES32
from eyespot.convnet.kernels import Parameters
from eyespot.convnet.layers import BLOCK, Convolution, in_blocks

_ALIGNMENT = 64


def _packed(layer: Convolution) -> Parameters:
    zeros = np.zeros(0, u8) if layer.zero is None else layer.zero
    if layer.depthwise:
        bias = np.rint(layer.bias / layer.scale).clip(-32768, 32767)
        words = np.c_[layer.weights.reshape(-1, 9), bias, np.rint(layer.scale * 65536)]
        words = words.astype(i16).reshape(-1, BLOCK, 11).swapaxes(1, 2)
        return Parameters(np.zeros(0, i8), np.zeros(0, f32), words.ravel(), zeros)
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
    """All parameters, and where each layer's weights, floats and zeros start."""
    each = [_packed(layer) for layer in layers]
    lengths = np.array([[len(array) for array in own] for own in each])
    starts = [
        (words if layer.depthwise else weights, floats, zeros)
        for layer, (weights, floats, words, zeros) in zip(
            layers, (lengths.cumsum(0) - lengths).tolist(), strict=True
        )
    ]
    return Parameters(*map(_joined, zip(*each, strict=True))), starts
