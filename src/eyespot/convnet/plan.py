"""For one size of picture: where each map lies, and the tasks that compute them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eyespot.convnet.kernels import DEPTHWISE, FLOATS, FULL, PLACES, SHORT, Task
from eyespot.convnet.layers import BLOCK, Convolution

_SLACK = 64
"""Bytes after each map: the last block of a filter's row may reach past the row."""


class MapSpec(NamedTuple):
    """What a network says of one of its maps. `last_use` is the number of the last reader."""

    channels: int
    stride: int
    border: int
    last_use: int
    floats: bool


class Slot(NamedTuple):
    """Where a map lies in the array of bytes or of floats."""

    start: int
    height: int
    width: int
    spec: MapSpec

    @property
    def pitch(self) -> int:
        return (self.width + 2 * self.spec.border) * self.spec.channels

    @property
    def length(self) -> int:
        return (self.height + 2 * self.spec.border) * self.pitch

    @property
    def end(self) -> int:
        return self.start + (self.length // _SLACK + 2) * _SLACK

    def corner(self, margin: int = 0) -> int:
        """The index of the value that lies `margin` places above and left of the first."""
        return self.start + (self.spec.border - margin) * (self.pitch + self.spec.channels)

    def framed(self, values: np.ndarray) -> np.ndarray:
        """A view of the map with its border."""
        own = values[self.start : self.start + self.length]
        return own.reshape(self.height + 2 * self.spec.border, -1, self.spec.channels)

    def view(self, values: np.ndarray) -> np.ndarray:
        border = self.spec.border
        return self.framed(values)[border : border + self.height, border : border + self.width]


class Plan(NamedTuple):
    slots: list[Slot]
    tasks: np.ndarray
    bytes_needed: int
    floats_needed: int
    most_places: int


def _allocate(specs: Sequence[MapSpec], height: int, width: int) -> list[Slot]:
    """Each map takes the first room that no map still in use holds, which stays in the cache."""
    slots: list[Slot] = []
    for number, spec in enumerate(specs):
        slot = Slot(0, -(-height // spec.stride), -(-width // spec.stride), spec)
        alike = (each for each in slots if each.spec.floats == spec.floats)
        for other in sorted(each for each in alike if each.spec.last_use >= number):
            if slot.end > other.start:
                slot = slot._replace(start=other.end)
        slots.append(slot)
    return slots


def _kind(layer: Convolution, target: Slot) -> int:
    if layer.depthwise:
        return DEPTHWISE
    if target.spec.floats:
        return FLOATS
    blocks = layer.side * -(-layer.side * layer.weights.shape[3] // BLOCK)
    return SHORT if blocks <= 3 and layer.added is None and target.width >= 4 else FULL


def make_plan(
    layers: Sequence[Convolution],
    specs: Sequence[MapSpec],
    starts: Sequence[tuple[int, int, int]],
    height: int,
    width: int,
    strips: int,
) -> Plan:
    """Each layer is cut into `strips` tasks. `starts` are those of `packing.pack`."""
    slots, tasks = _allocate(specs, height, width), list[Task]()
    for layer, target, own in zip(layers, slots[-len(layers) :], starts, strict=True):
        source, after = slots[layer.source], len(tasks)
        kind, added = _kind(layer, target), (0, 0, 0)
        if layer.added is not None:
            other = slots[layer.added]
            added = other.corner(), other.pitch, int(other.spec.stride > target.spec.stride)
        edges = sorted({target.height * n // strips for n in range(strips + 1)})
        tasks += [
            Task(
                *(kind, after, top, bottom, target.height, target.width),
                *(layer.channels, layer.side, layer.stride),
                *(source.corner(layer.padding), source.pitch, source.spec.channels),
                *(target.corner(), target.pitch, target.spec.border),
                *added,
                *own,
            )
            for top, bottom in pairwise(edges)
        ]
    return Plan(
        slots,
        np.array(tasks, np.int64),
        max(slot.end for slot in slots if not slot.spec.floats),
        max((slot.end for slot in slots if slot.spec.floats), default=0),
        max((task.bottom - task.top) * task.width for task in tasks) + PLACES,
    )
