"""A network in floats, as it is published or trained, before it is rounded to bytes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

RELU, RELU6, LINEAR = (0.0, math.inf), (0.0, 6.0), (-math.inf, math.inf)


class FloatLayer(NamedTuple):
    """`clip(sum(weights * source) + bias + added, *limits)`, with the shapes of `Convolution`."""

    weights: np.ndarray
    bias: np.ndarray
    source: int
    stride: int = 1
    padding: int = 0
    limits: tuple[float, float] = RELU
    added: int | None = None


def convolve(source: np.ndarray, weights: np.ndarray, stride: int, padding: int) -> np.ndarray:
    """Of one (height, width, channels) map, with zeros beyond its edges."""
    side, (height, width) = weights.shape[1], (-(-n // stride) for n in source.shape[:2])
    padded = np.pad(source, ((padding, side), (padding, side), (0, 0)))
    sums = np.zeros((height, width, len(weights)), source.dtype)
    for y, x in np.ndindex(side, side):
        values, own = padded[y::stride, x::stride][:height, :width], weights[:, y, x]
        sums += values * own[:, 0] if own.shape[1] == 1 else np.tensordot(values, own.T, 1)
    return sums


def enlarged_like(coarse: np.ndarray, fine: np.ndarray) -> np.ndarray:
    """A map at the size of one that has the same stride or half of it."""
    if coarse.shape[:2] == fine.shape[:2]:
        return coarse
    return coarse.repeat(2, 0).repeat(2, 1)[: fine.shape[0], : fine.shape[1]]


def run_floats(layers: Sequence[FloatLayer], inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Every map, the inputs first. It is slow, and serves to measure their ranges."""
    maps = list(inputs)
    for layer in layers:
        values = convolve(maps[layer.source], layer.weights, layer.stride, layer.padding)
        if layer.added is not None:
            values += enlarged_like(maps[layer.added], values)
        maps.append((values + layer.bias).clip(*layer.limits))
    return maps
