"""Post-training quantisation, with a range for each channel of each map."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from eyespot._native.jit import f32, i8, u8
from eyespot.convnet.floats import FloatLayer
from eyespot.convnet.layers import (
    BLOCK,
    DEPTHWISE_SCALES,
    LARGEST,
    WEIGHT_SUM,
    Convolution,
    Input,
    largest_sums,
)
from eyespot.convnet.network import Convnet

_CLIPPED = 1e-4
"""The share of a channel's values that may be clipped at either end."""
_HEADROOM = 1.25
_NARROWEST = 0.1
"""A channel that the sample hardly stirs still gets this share of the median channel's range."""


class Coding(NamedTuple):
    """A channel's byte b stands for `(b - zero) * step`, and `mean` is its usual value."""

    step: np.ndarray
    zero: np.ndarray
    mean: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, limits: tuple[float, float]) -> Self:
        """For a sample of (N, channels) values. No byte stands for a value beyond the limits."""
        low, high = np.quantile(values, [_CLIPPED, 1 - _CLIPPED], axis=0) * _HEADROOM
        low, high = np.minimum(low, 0), np.maximum(high, 0)
        span = np.maximum(high - low, max(_NARROWEST * np.median(high - low), 1e-3))
        step = np.minimum(span, limits[1] - limits[0]) / LARGEST
        return cls(step, np.rint(-low / step).clip(0, LARGEST), values.mean(0))

    @classmethod
    def of_picture(cls, mean: np.ndarray, deviation: np.ndarray) -> Self:
        """For a network that takes `(RGB - mean) / deviation`; the engine halves each byte."""
        return cls(2 / deviation, (mean - 0.5) / 2, np.zeros(3))


def _padded(values: np.ndarray, multiple: int, fill: float = 0) -> np.ndarray:
    return np.pad(values, (0, -len(values) % multiple), constant_values=fill)


def _round_keeping_sums(weights: np.ndarray) -> np.ndarray:
    """Neighbouring places are alike, so each filter's sum over its places is kept as well."""
    taps = weights.reshape(len(weights), -1, weights.shape[3])
    whole = np.floor(taps)
    rank = (whole - taps).argsort(1, kind="stable").argsort(1)
    whole += rank < np.rint((taps - whole).sum(1, keepdims=True))
    return whole.reshape(weights.shape).clip(-LARGEST, LARGEST)


def _round_weights(weights: np.ndarray, least_unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole weights within the engine's bounds, and for each output what one stands for."""
    unit = np.maximum(np.abs(weights).max((1, 2, 3)) / LARGEST, least_unit)
    # Rounding adds less than 1 to each of at most nine weights.
    unit = np.maximum(unit, largest_sums(weights) / (WEIGHT_SUM - 9))
    units = weights / unit[:, None, None, None]
    return np.rint(units) if weights.shape[1] == 1 else _round_keeping_sums(units), unit


def _round_layer(
    layer: FloatLayer, codings: Sequence[Coding | None], coding: Coding | None, inputs: int
) -> Convolution:
    """`inputs` is the number of channels that the source has in bytes."""
    source, count = codings[layer.source], len(layer.weights)
    assert source is not None
    depthwise = layer.weights.shape[3] == 1
    step, start = (coding.step, coding.zero + 0.5) if coding else (np.ones(count), 0)
    shape = (-1, 1, 1, 1) if depthwise else (-1,)
    weights = layer.weights * source.step.reshape(shape) / step[:, None, None, None]
    bias = layer.bias / step + start
    spare = ((0, 0),) * 3 + ((0, 0 if depthwise else inputs - len(source.step)),)
    least = np.full(count, 1e-9)
    if depthwise:
        least = np.maximum(np.abs(bias) / 30000, DEPTHWISE_SCALES[0])
    whole, unit = _round_weights(np.pad(weights, spare), least)
    # The rounding's error at the source's mean is taken out of the bias (Nagel et al. 2019).
    rounded = whole[..., : weights.shape[3]] * unit[:, None, None, None]
    usual = (source.mean / source.step).reshape(shape)
    bias += ((weights - rounded) * usual - rounded * source.zero.reshape(shape)).sum((1, 2, 3))
    gain = None
    if layer.added is not None:
        added = codings[layer.added]
        assert added is not None
        gain = _padded(added.step / step, BLOCK).astype(f32)
        bias -= added.zero * added.step / step
    return Convolution(
        np.pad(whole, ((0, -count % BLOCK), (0, 0), (0, 0), (0, 0))).astype(i8),
        _padded(unit.clip(*DEPTHWISE_SCALES) if depthwise else unit, BLOCK, 0.25).astype(f32),
        _padded(bias, BLOCK).astype(f32),
        layer.source,
        layer.stride,
        layer.padding,
        None if coding is None else _padded(coding.zero, BLOCK).astype(u8),
        layer.added,
        gain,
    )


def quantise(
    layers: Sequence[FloatLayer],
    codings: Sequence[Coding | None],
    outputs: Sequence[int],
    input_strides: Sequence[int] = (1,),
) -> Convnet:
    """There is a coding for every map, the inputs first. A map with None stays in floats."""
    inputs = tuple(
        Input(_padded(np.rint(coding.zero), 4).astype(u8), stride)
        for coding, stride in zip(codings, input_strides, strict=False)
        if coding
    )
    widths, rounded = [len(each.zero) for each in inputs], []
    for layer, coding in zip(layers, codings[len(inputs) :], strict=True):
        rounded.append(_round_layer(layer, codings, coding, widths[layer.source]))
        widths.append(rounded[-1].channels)
    return Convnet(inputs, tuple(rounded), tuple(outputs))
