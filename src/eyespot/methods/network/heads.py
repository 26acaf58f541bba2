"""The layers of the two stages that learn: the scan and the refiner."""

from collections.abc import Sequence

import numpy as np

from eyespot._native.jit import f32
from eyespot.convnet.floats import LINEAR, RELU, FloatLayer
from eyespot.methods.network.cells import EDGES
from eyespot.methods.network.refiner import GRID, SHAPE_CHANNELS

_FIRST_LOG_REACHES = (0.7, 1.4)
_FIRST_LOGIT = -3.0


class _Builder:
    """Adds layers with random weights, and gives the number of each one's map."""

    def __init__(self, widths: Sequence[int], rng: np.random.Generator) -> None:
        self.widths, self.rng, self.layers = list(widths), rng, list[FloatLayer]()

    def add(
        self,
        source: int,
        count: int,
        side: int = 1,
        *,
        stride: int = 1,
        linear: bool = False,
        added: int | None = None,
    ) -> int:
        weights = self.rng.normal(size=(count, side, side, self.widths[source])).astype(f32)
        weights /= weights[0].size ** 0.5
        bias, limits = np.zeros(count, f32), LINEAR if linear else RELU
        self.layers.append(
            FloatLayer(weights, bias, source, stride, side % 2 * (side // 2), limits, added)
        )
        self.widths.append(count)
        return len(self.widths) - 1

    def add_outputs(self, source: int, bias: Sequence[float]) -> None:
        self.add(source, len(bias), linear=True)
        self.layers[-1].weights[:] *= 0.1
        self.layers[-1].bias[:] = bias


def new_scan(widths: Sequence[int], classes: int, rng: np.random.Generator) -> list[FloatLayer]:
    """A small feature pyramid (Lin et al. 2017) over maps of strides 4, 8, 16, 16 and 32."""
    net = _Builder(widths, rng)
    coarse = net.add(net.add(4, 64), 96, 3, linear=True)
    middle = net.add(3, 64, added=net.add(2, 64, linear=True))
    middle = net.add(middle, 96, 3, added=coarse)
    fine = net.add(1, 32, added=net.add(0, 32, 2, stride=2, linear=True))
    fine = net.add(fine, 64, 3, added=net.add(middle, 64, linear=True))
    for source, reach in zip((fine, net.add(middle, 96)), _FIRST_LOG_REACHES, strict=True):
        net.add_outputs(source, [reach] * EDGES + [_FIRST_LOGIT] * classes)
    return net.layers


def new_refiner(widths: Sequence[int], outputs: int, rng: np.random.Generator) -> list[FloatLayer]:
    """One layer for each cell of the grid, and two for the whole of it."""
    net = _Builder([sum(widths) + SHAPE_CHANNELS], rng)
    net.add_outputs(net.add(net.add(0, 32), 128, GRID), [0] * (EDGES + outputs))
    return net.layers
