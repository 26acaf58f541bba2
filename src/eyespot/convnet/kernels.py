"""Running the layers. All maps lie in one array, each with a border that holds its zero."""

from typing import NamedTuple

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, f32, i8, i16, i32, i64, inline, kernel, u8
from eyespot._native.simd import LANES8, LANES32, Vector, convert, item, load, put, store
from eyespot.convnet.layers import BLOCK, LARGEST

PLACES = 8
"""A full convolution works on this many places at once, with its outputs in the lanes."""
FULL, FLOATS, DEPTHWISE = range(3)
TAKEN, FINISHED = 0, 16
"""Where the counters of tasks are, each in a cache line of its own."""


class Parameters(NamedTuple):
    """Those of all layers, end to end."""

    weights: In[i8]
    """Of full layers: (groups of outputs, blocks of the filter, 4, outputs of a group, 4)."""
    floats: In[f32]
    """Of full layers: the scales, the biases and the gains."""
    words: In[i16]
    """Of depthwise layers: (blocks of channels, 11, 16), nine weights, a bias and a scale."""
    zeros: In[u8]


class Task(NamedTuple):
    """Some rows of one layer. A map is given by its top left value and the values in a row."""

    kind: int
    after: int
    """How many tasks must be finished first."""
    top: int
    bottom: int
    height: int
    width: int
    channels: int
    side: int
    stride: int
    source: int
    source_pitch: int
    source_channels: int
    target: int
    pitch: int
    border: int
    added: int
    added_pitch: int
    added_shift: int
    weights_at: int
    floats_at: int
    zeros_at: int


@inline
def _list_places(task: Task, places: Out2[i32]) -> int:
    """Where each place is in the source, the target and the added map. The last is repeated."""
    count, room = 0, places.shape[1]
    for y in range(task.top, task.bottom):
        source = task.source + y * task.stride * task.source_pitch
        added = task.added + (y >> task.added_shift) * task.added_pitch
        for x in range(task.width):
            put(places, count + x, source + x * task.stride * task.source_channels)
            put(places, room + count + x, task.target + y * task.pitch + x * task.channels)
            put(places, 2 * room + count + x, added + (x >> task.added_shift) * task.channels)
        count += task.width
    for at in range(count, count + PLACES):
        for row in range(3):
            put(places, row * room + at, item(places, row * room + count - 1))
    return count


@inline
def _add_block(sums: Vector, maps: Out[u8], at: int, weights: Vector) -> Vector:
    quads = (
        simd.load_repeated(maps, at, LANES8),
        simd.load_repeated(maps, at + 4, LANES8),
        simd.load_repeated(maps, at + 8, LANES8),
        simd.load_repeated(maps, at + 12, LANES8),
    )
    return simd.add_many_quads(sums, quads, weights)


@inline
def _add_four(sums: Vector, maps: Out[u8], starts: Vector, at: int, weights: Vector) -> Vector:
    return (
        _add_block(sums[0], maps, starts[0] + at, weights),
        _add_block(sums[1], maps, starts[1] + at, weights),
        _add_block(sums[2], maps, starts[2] + at, weights),
        _add_block(sums[3], maps, starts[3] + at, weights),
    )


@inline
def _four(places: Out2[i32], at: int) -> Vector:
    a, b = i64(item(places, at)), i64(item(places, at + 1))
    return a, b, i64(item(places, at + 2)), i64(item(places, at + 3))


@inline
def _scaled(sums: Vector, scale: Vector, bias: Vector) -> Vector:
    return (
        simd.fma(convert(sums[0], f32), scale, bias),
        simd.fma(convert(sums[1], f32), scale, bias),
        simd.fma(convert(sums[2], f32), scale, bias),
        simd.fma(convert(sums[3], f32), scale, bias),
    )


@inline
def _with_added(values: Vector, maps: Out[u8], at: int, gain: Vector) -> Vector:
    return simd.fma(convert(convert(load(maps, at, LANES32), i32), f32), gain, values)


@inline
def _finish(
    task: Task,
    floats: In[f32],
    sums: Vector,
    place: int,
    channel: int,
    places: Out2[i32],
    maps: Out[u8],
    results: Out[f32],
) -> None:
    """Scale and store the sums of four places."""
    at, room = task.floats_at + channel, places.shape[1]
    scale, bias = load(floats, at, LANES32), load(floats, at + task.channels, LANES32)
    a, b, c, d = _scaled(sums, scale, bias)
    if task.added_pitch:
        gain = load(floats, at + 2 * task.channels, LANES32)
        added = _four(places, 2 * room + place)
        a = _with_added(a, maps, added[0] + channel, gain)
        b = _with_added(b, maps, added[1] + channel, gain)
        c = _with_added(c, maps, added[2] + channel, gain)
        d = _with_added(d, maps, added[3] + channel, gain)
    to = _four(places, room + place)
    if task.kind == FLOATS:
        store(results, to[0] + channel, a)
        store(results, to[1] + channel, b)
        store(results, to[2] + channel, c)
        store(results, to[3] + channel, d)
    else:
        narrow = simd.to_seven_bits((a, b, c, d))
        store(maps, to[0] + channel, narrow[0])
        store(maps, to[1] + channel, narrow[1])
        store(maps, to[2] + channel, narrow[2])
        store(maps, to[3] + channel, narrow[3])


@inline
def _convolve(
    task: Task, parameters: Parameters, places: Out2[i32], maps: Out[u8], results: Out[f32]
) -> None:
    zero, packed = simd.splat(i32(0), LANES32), parameters.weights
    row_bytes = task.side * task.source_channels
    for place in range(0, _list_places(task, places), PLACES):
        near, far = _four(places, place), _four(places, place + 4)
        at = task.weights_at
        for channel in range(0, task.channels, LANES32):
            first = second = zero, zero, zero, zero
            for row in range(task.side):
                offset = row * task.source_pitch
                end = offset + row_bytes
                while offset < end:
                    weights = (
                        load(packed, at, LANES8),
                        load(packed, at + LANES8, LANES8),
                        load(packed, at + 2 * LANES8, LANES8),
                        load(packed, at + 3 * LANES8, LANES8),
                    )
                    first = _add_four(first, maps, near, offset, weights)
                    second = _add_four(second, maps, far, offset, weights)
                    at, offset = at + 4 * LANES8, offset + BLOCK
            _finish(task, parameters.floats, first, place, channel, places, maps, results)
            _finish(task, parameters.floats, second, place + 4, channel, places, maps, results)


@inline
def _three_words(words: In[i16], at: int) -> Vector:
    return load(words, at, BLOCK), load(words, at + BLOCK, BLOCK), load(words, at + 32, BLOCK)


@inline
def _filter_row(maps: Out[u8], at: int, step: int, weights: Vector) -> Vector:
    left = convert(load(maps, at, BLOCK), i16) * weights[0]
    middle = convert(load(maps, at + step, BLOCK), i16) * weights[1]
    return left + middle + convert(load(maps, at + 2 * step, BLOCK), i16) * weights[2]


@inline
def _convolve_depthwise(task: Task, words: In[i16], maps: Out[u8]) -> None:
    step, down = task.channels, task.source_pitch
    for y in range(task.top, task.bottom):
        for channel in range(0, task.channels, BLOCK):
            at = task.weights_at + 11 * channel
            above, level = _three_words(words, at), _three_words(words, at + 3 * BLOCK)
            below = _three_words(words, at + 6 * BLOCK)
            bias, scale = load(words, at + 9 * BLOCK, BLOCK), load(words, at + 10 * BLOCK, BLOCK)
            source = task.source + y * task.stride * down + channel
            target = task.target + y * task.pitch + channel
            for _ in range(task.width):
                sums = _filter_row(maps, source, step, above)
                sums += _filter_row(maps, source + down, step, level)
                sums += _filter_row(maps, source + 2 * down, step, below)
                values = simd.multiply_high(simd.add_saturated(sums, bias), scale)
                values = convert(simd.minimum(simd.maximum(values, -128), LARGEST), i8)
                store(maps, target, simd.reinterpret(simd.maximum(values, 0), u8))
                source, target = source + task.stride * step, target + step


@inline
def _fill(task: Task, zeros: In[u8], maps: Out[u8], at: int, count: int) -> None:
    for place in range(count):
        for channel in range(0, task.channels, BLOCK):
            zero = load(zeros, task.zeros_at + channel, BLOCK)
            store(maps, at + place * task.channels + channel, zero)


@inline
def _fill_border(task: Task, zeros: In[u8], maps: Out[u8]) -> None:
    border = task.border
    top = task.top if task.top else -border
    for y in range(top, task.bottom + border * (task.bottom == task.height)):
        left = task.target + y * task.pitch - border * task.channels
        if 0 <= y < task.height:
            _fill(task, zeros, maps, left, border)
            _fill(task, zeros, maps, left + (border + task.width) * task.channels, border)
        else:
            _fill(task, zeros, maps, left, task.width + 2 * border)


@inline
def _task(tasks: In2[i64], number: int) -> Task:
    t = tasks[number]
    # fmt: off
    return Task(
        t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7], t[8], t[9], t[10],
        t[11], t[12], t[13], t[14], t[15], t[16], t[17], t[18], t[19], t[20],
    )
    # fmt: on


@kernel
def run_tasks(
    parameters: Parameters,
    tasks: In2[i64],
    counters: Out[i64],
    places: Out2[i32],
    maps: Out[u8],
    results: Out[f32],
) -> None:
    """Take tasks in order until none is left. Several threads may, each with its own `places`.

    A thread waits only for tasks that another has begun, so one thread alone never does.
    """
    while True:
        number = simd.atomic_add(counters, TAKEN, 1)
        if number >= len(tasks):
            return
        task = _task(tasks, number)
        while simd.atomic_add(counters, FINISHED, 0) < task.after:
            pass
        if task.kind == DEPTHWISE:
            _convolve_depthwise(task, parameters.words, maps)
        else:
            _convolve(task, parameters, places, maps, results)
        _fill_border(task, parameters.zeros, maps)
        simd.atomic_add(counters, FINISHED, 1)
