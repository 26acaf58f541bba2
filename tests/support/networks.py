"""Small random networks, which need no published weights."""

import numpy as np

from eyespot.convnet.floats import LINEAR, RELU6, FloatLayer, run_floats
from eyespot.convnet.quantise import Coding, quantise

MEAN, DEVIATION = np.full(3, 118.5), np.full(3, 64.0)


def random_layer(rng, shape, source, stride=1, **rest):
    weights = rng.normal(size=shape) * (2 / np.prod(shape[1:])) ** 0.5
    padding = (shape[1] - stride + 1) // 2 if shape[1] > 1 else 0
    bias = rng.normal(0.1, 0.1, shape[0])
    return FloatLayer(weights.astype("f4"), bias.astype("f4"), source, stride, padding, **rest)


def every_kind_of_layer(rng):
    return [
        random_layer(rng, (32, 6, 6, 3), 0, 4, limits=RELU6),
        random_layer(rng, (32, 3, 3, 1), 1, limits=RELU6),
        random_layer(rng, (24, 1, 1, 32), 2, limits=LINEAR),
        random_layer(rng, (24, 3, 3, 24), 3, limits=LINEAR, added=3),
        random_layer(rng, (24, 3, 3, 1), 4, 2),
        random_layer(rng, (48, 2, 2, 24), 5, 2),
        random_layer(rng, (48, 1, 1, 24), 5, added=6),
        random_layer(rng, (5, 3, 3, 48), 7, limits=LINEAR),
    ]


def rounded(layers, pictures, outputs, floats=()):
    """The network in bytes, and its codings."""
    maps = [run_floats(layers, [(picture - MEAN) / DEVIATION]) for picture in pictures]
    codings = [Coding.of_picture(MEAN, DEVIATION)]
    for number, layer in enumerate(layers, 1):
        values = np.concatenate([own[number].reshape(-1, len(layer.bias)) for own in maps])
        codings.append(None if number in floats else Coding.fit(values, layer.limits))
    return quantise(layers, codings, outputs), codings


def small_backbone(pictures):
    """Random filters, with maps of the strides of the real backbone's."""
    rng, widths = np.random.default_rng(0), [3, 16, 16, 16, 16, 16]
    steps = [(6, 4), (3, 2), (3, 2), (3, 1), (3, 2)]
    layers = [
        random_layer(rng, (widths[n + 1], side, side, widths[n]), n, stride)
        for n, (side, stride) in enumerate(steps)
    ]
    return rounded(layers, pictures, range(1, 6))[0]
