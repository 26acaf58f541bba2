"""A network's weights while it learns."""

from collections.abc import Sequence

import numpy as np

from eyespot.convnet.floats import FloatLayer
from eyespot.learn.adam import LANES, adam_step


class Optimiser:
    """Adam on a copy of some layers.

    Attributes:
        layers: the copy, whose arrays are views of the first row of `state`.
        state: the values and their two moments, which is all that resuming needs.
    """

    def __init__(self, layers: Sequence[FloatLayer]) -> None:
        arrays = [array.ravel() for layer in layers for array in (layer.weights, layer.bias)]
        ends = np.cumsum([len(array) for array in arrays])
        self.state = np.zeros((3, -(-ends[-1] // LANES) * LANES), np.float32)
        self.state[0, : ends[-1]] = np.concatenate(arrays)
        views = iter(np.split(self.state[0], ends))
        self.layers = [
            layer._replace(weights=next(views).reshape(layer.weights.shape), bias=next(views))
            for layer in layers
        ]
        self._slopes, self._length, self.steps = np.zeros_like(self.state[0]), ends[-1], 0

    def step(self, slopes: Sequence[np.ndarray], rate: float, decay: float) -> None:
        """`slopes` are those of each layer's weights and bias. A weight loses `rate * decay`."""
        np.concatenate([own.ravel() for own in slopes], out=self._slopes[: self._length])
        adam_step(self.state[0], self._slopes, self.state[1:], self.steps, rate, rate * decay)
        self.steps += 1
