"""Training a small convolutional network with PyTorch; `learn.network` then runs it without."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from eyespot.errors import import_extra
from eyespot.learn.network import Network
from eyespot.methods.channels.perceptron import Gradient, typical

_BATCH = 128
_MIDDLE, _SPREAD = 128.0, 48.0
_RATE = 4e-3
_DECAY = 0.05
_LEAST_CHANCE = 0.15


class Convolutional:
    """Unpadded layers of (side, stride, channels), then a dense layer of `hidden` and the outputs.

    Examples that it still gets wrong are drawn more often than the rest.
    """

    def __init__(
        self,
        shape: tuple[int, int, int],
        layers: Sequence[tuple[int, int, int]],
        hidden: int,
        outputs: int,
        seed: int,
    ) -> None:
        self._torch = torch = import_extra("torch", "neural")
        self._shape, (rows, columns, depth) = shape, shape
        nn, modules = torch.nn, []
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            for side, stride, channels in (*layers, (None, 1, hidden)):
                size = (side, side) if side else (rows, columns)
                convolution = nn.Conv2d(depth, channels, size, stride, bias=False)
                modules += [convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
                rows, columns = (rows - size[0]) // stride + 1, (columns - size[1]) // stride + 1
                depth = channels
            model = nn.Sequential(*modules, nn.Conv2d(depth, outputs, 1))
        self._model = model.to(memory_format=torch.channels_last)

    @contextmanager
    def _one_thread(self) -> Iterator[None]:
        """Sums, and so the model, would otherwise depend on the number of threads."""
        before = self._torch.get_num_threads()
        self._torch.set_num_threads(1)
        try:
            yield
        finally:
            self._torch.set_num_threads(before)

    def _batch(self, rows: np.ndarray) -> Any:
        pixels = (rows.reshape(-1, *self._shape).astype(np.float32) - _MIDDLE) / _SPREAD
        return self._torch.from_numpy(pixels).permute(0, 3, 1, 2)

    def learn(
        self, rows: np.ndarray, gradient: Gradient, steps: int, rng: np.random.Generator
    ) -> Network:
        """Go on learning for that many batches. The first output's error sets a row's chance."""
        torch, model = self._torch, self._model.train()
        optimiser = torch.optim.AdamW(model.parameters(), _RATE, weight_decay=_DECAY)
        errors, order = np.full(len(rows), 0.5), np.zeros(0, int)
        with self._one_thread():
            for step in range(steps):
                if len(order) < _BATCH:
                    chance = errors + _LEAST_CHANCE
                    order = rng.choice(len(rows), 50 * _BATCH, p=chance / chance.sum())
                chosen, order = order[:_BATCH], order[_BATCH:]
                outputs = model(self._batch(rows[chosen])).flatten(1)
                slopes = gradient(outputs.detach().numpy(), chosen)
                errors[chosen] = np.abs(slopes[:, 0])
                optimiser.param_groups[0]["lr"] = (
                    _RATE * min((step + 1) / 30, 1) * (1 - step / steps)
                )
                optimiser.zero_grad()
                outputs.backward(torch.from_numpy(slopes / _BATCH))
                optimiser.step()
        return self._network(typical(rows))

    def _network(self, sample: np.ndarray) -> Network:
        """The network in bytes. Typical rows show how large its activations get."""
        modules, peaks = list(self._model.eval()), []
        layers: list[tuple[np.ndarray, np.ndarray, int]] = []
        with self._one_thread(), self._torch.no_grad():
            values = self._batch(sample)
            for convolution, norm in zip(modules[:-1:3], modules[1::3], strict=True):
                gain = norm.weight / (norm.running_var + norm.eps).sqrt()
                weights = (
                    convolution.weight * gain[:, None, None, None] / (1 if layers else _SPREAD)
                )
                bias = norm.bias - norm.running_mean * gain
                layers.append(
                    (weights.permute(0, 2, 3, 1).numpy(), bias.numpy(), convolution.stride[0])
                )
                values = norm(convolution(values)).relu()
                peaks.append(values.amax((0, 2, 3)).clamp(min=0.5).numpy())
            last = modules[-1]
            layers.append(
                (last.weight.detach().permute(0, 2, 3, 1).numpy(), last.bias.detach().numpy(), 1)
            )
        return Network.rounded(layers, peaks, np.full(self._shape, _MIDDLE))
