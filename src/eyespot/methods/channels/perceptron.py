"""Training a network of one hidden layer on rows of bytes, by Adam (Kingma and Ba 2015)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eyespot._native.jit import In, In2, Out2, f32, i32, i64, kernel, u8
from eyespot._native.simd import convert, item, load, store
from eyespot._native.threads import parallel_map, serial_libraries
from eyespot.learn.adam import adam_step
from eyespot.learn.network import CELL, Network

_BATCH = 128
_MEMBERS = 2
_DROPOUT = 0.2
_RATES = 6e-4, 6e-3
_DECAY = 1e-3

Gradient = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The loss's slope at each output, given the outputs and the numbers of their rows."""


def typical(rows: np.ndarray) -> np.ndarray:
    return rows[:: max(len(rows) // 500, 1)]


@kernel
def _standardise(
    rows: In2[u8], chosen: In[i64], mean: In[f32], gain: In[f32], keep: In[f32], batch: Out2[f32]
) -> None:
    width = rows.shape[1]
    for n in range(len(chosen)):
        for x in range(0, width, CELL):
            values = convert(convert(load(rows, item(chosen, n) * width + x, CELL), i32), f32)
            values = (values - load(mean, x, CELL)) * load(gain, x, CELL)
            store(batch, n * width + x, values * item(keep, (n * width + x) // CELL))


class _Weights(NamedTuple):
    """One member's weights: views of a flat array, the large first layer first."""

    flat: np.ndarray
    inner: np.ndarray
    inner_bias: np.ndarray
    outer: np.ndarray
    outer_bias: np.ndarray


def _weights(inputs: int, hidden: int, outputs: int) -> _Weights:
    ends = np.cumsum([inputs * hidden, hidden, hidden * outputs, outputs])
    flat = np.zeros(-(-ends[-1] // CELL) * CELL, f32)
    inner, inner_bias, outer, outer_bias, _ = np.split(flat, ends)
    return _Weights(
        flat, inner.reshape(-1, hidden), inner_bias, outer.reshape(hidden, -1), outer_bias
    )


class Perceptron:
    """Two small networks that learn side by side, and answer with their mean.

    The first `rows` set the scale of each channel.
    """

    def __init__(
        self, rows: np.ndarray, hidden: int, outputs: int, rng: np.random.Generator
    ) -> None:
        sample = typical(rows)
        cells = sample.reshape(len(sample), -1, CELL).astype(f32)
        spread = np.sqrt(cells.var(0).mean(0)) + 8
        self._mean, self._gain = cells.mean(0).ravel(), np.tile(1 / spread, cells.shape[1])
        self._members = [_weights(len(self._mean), hidden, outputs) for _ in range(_MEMBERS)]
        for member in self._members:
            member.inner[:] = rng.normal(0, 0.3 / np.sqrt(len(self._mean)), member.inner.shape)
            member.outer[:] = rng.normal(0, 1 / np.sqrt(hidden), member.outer.shape)

    def learn(
        self, rows: np.ndarray, gradient: Gradient, steps: int, rng: np.random.Generator
    ) -> Network:
        """Go on learning for that many batches, at a rate that falls to nothing."""
        tasks = zip(self._members, rng.spawn(_MEMBERS), strict=True)
        with serial_libraries():
            parallel_map(lambda task: self._descend(*task, rows, gradient, steps), tasks)
            return self._network(typical(rows))

    def _descend(
        self,
        own: _Weights,
        rng: np.random.Generator,
        rows: np.ndarray,
        gradient: Gradient,
        steps: int,
    ) -> None:
        epochs = -(-steps * _BATCH // len(rows))
        order = np.concatenate([rng.permutation(len(rows)) for _ in range(epochs)])
        batch, slopes = (
            np.empty((_BATCH, rows.shape[1]), f32),
            _weights(len(own.inner), len(own.outer), len(own.outer_bias)),
        )
        keep = ((rng.random(batch.size // CELL + steps) > _DROPOUT) / (1 - _DROPOUT)).astype(f32)
        parts = slice(own.inner.size), slice(own.inner.size, None)
        moments = [np.zeros((2, len(own.flat[part])), f32) for part in parts]
        for step in range(steps):
            chosen = order[step * _BATCH : (step + 1) * _BATCH]
            _standardise(rows, chosen, self._mean, self._gain, keep[step:], batch)
            hidden = np.maximum(batch @ own.inner + own.inner_bias, 0)
            outer = gradient(hidden @ own.outer + own.outer_bias, chosen)
            inner = (outer @ own.outer.T) * (hidden > 0)
            np.matmul(batch.T, inner, out=slopes.inner)
            np.matmul(hidden.T, outer, out=slopes.outer)
            slopes.inner_bias[:], slopes.outer_bias[:] = inner.sum(0), outer.sum(0)
            pace = min((step + 1) / 20, 1) * (1 - step / steps)
            for part, state, rate, decay in zip(parts, moments, _RATES, (_DECAY, 0), strict=True):
                adam_step(own.flat[part], slopes.flat[part], state, step, rate * pace, decay * pace)

    def _network(self, sample: np.ndarray) -> Network:
        """The network in bytes. Typical rows show how large its activations get."""
        members, shape = self._members, (1, len(self._mean) // CELL, CELL)
        inner = np.hstack([member.inner for member in members]) * self._gain[:, None]
        inner_bias = np.concatenate([member.inner_bias for member in members])
        outer = np.vstack([member.outer for member in members]) / len(members)
        outer_bias = np.mean([member.outer_bias for member in members], 0)
        peaks = ((sample - self._mean) @ inner + inner_bias).max(0)
        layers = [
            (inner.T.reshape(-1, *shape), inner_bias, 1),
            (outer.T[:, None, None], outer_bias, 1),
        ]
        return Network.rounded(layers, [1.2 * np.maximum(peaks, 0.5)], self._mean.reshape(shape))
