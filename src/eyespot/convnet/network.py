"""A network in bytes: a graph of convolutions from some maps to others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In3, Out, f32, i32, i64, kernel, u8, u32
from eyespot._native.simd import convert, item, load, put, store
from eyespot._native.threads import parallel_map, scratch, thread_count
from eyespot.convnet.kernels import FINISHED, Parameters, run_tasks
from eyespot.convnet.layers import Convolution, Input
from eyespot.convnet.packing import pack
from eyespot.convnet.plan import MapSpec, Plan, make_plan
from eyespot.errors import InputError
from eyespot.storage import Stored, require

_WORTH_THREADS = 160 * 160
"""Pixels below which waking a thread takes longer than its share of the work."""
_LARGEST_STRIDE = 64
_MOST_LAYERS = 512
_MOST_BYTES = 2**30


@kernel
def _lay_picture(planes: In3[u8], maps: Out[u8], corner: int, pitch: int) -> None:
    """Half of each of red, green and blue, and a fourth byte of 0. One plane serves as all."""
    count, height, width = planes.shape
    area, vectors = height * width * (count == 3), width - width % 8
    for y in range(height):
        for x in range(0, vectors, 8):
            at = y * width + x
            words = (
                convert(load(planes, at, 8), u32) | convert(load(planes, at + area, 8), u32) << 8
            )
            words |= convert(load(planes, at + 2 * area, 8), u32) << 16
            store(maps, corner + y * pitch + 4 * x, simd.reinterpret(words >> 1 & 0x7F7F7F, u8))
        for x in range(vectors, width):
            for channel in range(4):
                value = item(planes, channel * area + y * width + x) >> 1 if channel < 3 else 0
                put(maps, corner + y * pitch + 4 * x + channel, value)


@dataclass(frozen=True, eq=False)
class Convnet(Stored, kind="convnet"):
    """Gives the maps numbered in `outputs`. One of stride s has ceil(height / s) rows."""

    inputs: tuple[Input, ...]
    layers: tuple[Convolution, ...]
    outputs: tuple[int, ...]

    def __post_init__(self) -> None:
        require(self.inputs and 0 < len(self.layers) <= _MOST_LAYERS, "a network has no layers")
        count = len(self.specs)
        require(all(0 <= number < count for number in self.outputs), "an output is missing")

    @cached_property
    def specs(self) -> list[MapSpec]:
        """A description of each map. Making it checks that the layers fit together."""
        count = len(self.inputs) + len(self.layers)
        specs = [MapSpec(len(each.zero), each.stride, 0, count, False) for each in self.inputs]

        def read(number: int, reach: int) -> MapSpec:
            require(0 <= number < len(specs) and not specs[number].floats, "a map is missing")
            spec = specs[number]
            last_use = max(spec.last_use, len(specs))
            specs[number] = spec._replace(border=max(spec.border, reach), last_use=last_use)
            return spec

        for layer in self.layers:
            source = read(layer.source, max(layer.padding, layer.side - layer.padding - 1))
            stride = source.stride * layer.stride
            wanted = layer.channels if layer.depthwise else layer.weights.shape[3]
            fits = source.channels == wanted and stride <= _LARGEST_STRIDE
            if layer.added is not None:
                added = read(layer.added, 0)
                fits &= added.channels == layer.channels and added.stride in (stride, 2 * stride)
            require(fits, "the layers do not fit together")
            last_use = count if len(specs) in self.outputs else len(specs)
            specs.append(MapSpec(layer.channels, stride, 0, last_use, layer.zero is None))
        return specs

    @property
    def output_specs(self) -> list[MapSpec]:
        return [self.specs[number] for number in self.outputs]

    @property
    def output_strides(self) -> list[int]:
        return [own.stride for own in self.output_specs]

    @property
    def takes_pictures(self) -> bool:
        return [(len(each.zero), each.stride) for each in self.inputs] == [(4, 1)]

    @cached_property
    def _program(self) -> tuple[Parameters, Callable[[int, int, int], Plan]]:
        parameters, starts = pack(self.layers)
        return parameters, lru_cache(64)(partial(make_plan, self.layers, self.specs, starts))

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The outputs, from a (rows, columns, channels) map for each input."""
        height, width = (side * self.inputs[0].stride for side in inputs[0].shape[:2])
        plan, maps = self._prepare(height, width)
        for slot, values in zip(plan.slots, inputs, strict=False):
            slot.view(maps)[:] = values
        return self._finish(plan, maps)

    def run_picture(self, planes: np.ndarray) -> list[np.ndarray]:
        """The outputs of a network whose one input is a picture, from (1 or 3, height, width)."""
        require(self.takes_pictures, "the network does not take pictures")
        plan, maps = self._prepare(*planes.shape[1:])
        picture = plan.slots[0]
        _lay_picture(np.ascontiguousarray(planes), maps, picture.corner(), picture.pitch)
        return self._finish(plan, maps)

    def _prepare(self, height: int, width: int) -> tuple[Plan, np.ndarray]:
        threads = thread_count() if height * width >= _WORTH_THREADS else 1
        plan = self._program[1](height, width, threads)
        if max(plan.bytes_needed, plan.floats_needed) > _MOST_BYTES:
            raise InputError(f"{width}x{height} is too large for one pass of this network.")
        maps = scratch("convnet", plan.bytes_needed, u8)
        for slot, own in zip(plan.slots, self.inputs, strict=False):
            if border := slot.spec.border:
                framed = slot.framed(maps)
                framed[:border] = framed[-border:] = own.zero
                framed[:, :border] = framed[:, -border:] = own.zero
        return plan, maps

    def _finish(self, plan: Plan, maps: np.ndarray) -> list[np.ndarray]:
        results, counters = np.empty(plan.floats_needed, f32), np.zeros(FINISHED + 1, i64)

        def work(_: int) -> None:
            places = scratch("convnet-places", 3 * plan.most_places, i32).reshape(3, -1)
            run_tasks(self._program[0], plan.tasks, counters, places, maps, results)

        parallel_map(work, range(-(-len(plan.tasks) // len(self.layers))))
        slots = (plan.slots[number] for number in self.outputs)
        return [own.view(results) if own.spec.floats else own.view(maps).copy() for own in slots]
