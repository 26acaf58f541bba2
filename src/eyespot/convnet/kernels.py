"""Running the layers. All maps lie in one array, each with a border that holds its zero."""

from typing import NamedTuple

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, f32, i8, i16, i32, i64, inline, kernel, u8
from eyespot._native.simd import LANES8, LANES16, LANES32, Vector, convert, item, load, put, store
from eyespot.convnet.layers import BLOCK

PLACES = 8
"""A full convolution works on this many places at once, with its outputs in the lanes."""
FULL, FLOATS, DEPTHWISE, SHORT = range(4)
TAKEN, FINISHED = 0, 16
"""Where the counters of tasks are, each in a cache line of its own."""


class Parameters(NamedTuple):
    """Those of all layers, end to end."""

    weights: In[i8]
    """Of full layers: (groups of outputs, blocks of the filter, 4, outputs of a group, 4).

    Of depthwise layers: five pairs of taps, each as `simd.weigh_pairs` takes them.
    """
    floats: In[f32]
    """Of full layers: the scales, the biases and the gains."""
    words: In[i16]
    """Of depthwise layers: the biases and the scales, each in the halves of `simd.weigh_pairs`."""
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
    factors_at: int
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
def _block_of(weights: In[i8], at: int) -> Vector:
    return (
        load(weights, at, LANES8),
        load(weights, at + LANES8, LANES8),
        load(weights, at + 2 * LANES8, LANES8),
        load(weights, at + 3 * LANES8, LANES8),
    )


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
def _store_four(values: Out[u8] | Out[f32], starts: Vector, at: int, four: Vector) -> None:
    store(values, starts[0] + at, four[0])
    store(values, starts[1] + at, four[1])
    store(values, starts[2] + at, four[2])
    store(values, starts[3] + at, four[3])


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
    at, room = task.factors_at + channel, places.shape[1]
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
        _store_four(results, to, channel, (a, b, c, d))
    else:
        _store_four(maps, to, channel, simd.to_seven_bits((a, b, c, d)))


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
                    weights = _block_of(packed, at)
                    first = _add_four(first, maps, near, offset, weights)
                    second = _add_four(second, maps, far, offset, weights)
                    at, offset = at + 4 * LANES8, offset + BLOCK
            _finish(task, parameters.floats, first, place, channel, places, maps, results)
            _finish(task, parameters.floats, second, place + 4, channel, places, maps, results)


@inline
def _convolve_short(task: Task, parameters: Parameters, maps: Out[u8]) -> None:
    """A filter of up to three blocks stays in registers, for a whole row of four places or more."""
    zero, packed = simd.splat(i32(0), LANES32), parameters.weights
    blocks = task.side if task.side > 1 else (task.source_channels + BLOCK - 1) // BLOCK
    gap = task.source_pitch if task.side > 1 else BLOCK
    across, step = task.stride * task.source_channels, task.channels
    starts = 0, across, 2 * across, 3 * across
    for y in range(task.top, task.bottom):
        for channel in range(0, task.channels, LANES32):
            at = task.weights_at + channel * blocks * BLOCK
            first = _block_of(packed, at)
            second = _block_of(packed, at + 4 * LANES8 * min(1, blocks - 1))
            third = _block_of(packed, at + 4 * LANES8 * (blocks - 1))
            scale, bias = _two_vectors(parameters.floats, task.factors_at + channel, step, LANES32)
            for start in range(0, task.width, 4):
                x = min(start, task.width - 4)
                source = task.source + y * task.stride * task.source_pitch + x * across
                sums = _add_four((zero, zero, zero, zero), maps, starts, source, first)
                if blocks > 1:
                    sums = _add_four(sums, maps, starts, source + gap, second)
                if blocks > 2:
                    sums = _add_four(sums, maps, starts, source + 2 * gap, third)
                narrow = simd.to_seven_bits(_scaled(sums, scale, bias))
                to = task.target + y * task.pitch + x * step + channel
                _store_four(maps, (0, step, 2 * step, 3 * step), to, narrow)


@inline
def _two_vectors(values: In[i8] | In[i16] | In[f32], at: int, step: int, lanes: int) -> Vector:
    return load(values, at, lanes), load(values, at + step, lanes)


@inline
def _column(maps: Out[u8], at: int, down: int, lanes: int) -> Vector:
    return load(maps, at, lanes), load(maps, at + down, lanes), load(maps, at + 2 * down, lanes)


@inline
def _filter_row(
    task: Task, parameters: Parameters, maps: Out[u8], y: int, channel: int, lanes: int, half: int
) -> None:
    """`lanes` channels of one row of a depthwise layer. `half` is half as many."""
    step, down, weights = task.channels, task.source_pitch, parameters.weights
    at = task.weights_at + channel
    of_left = _two_vectors(weights, at, step, lanes)
    of_middle = _two_vectors(weights, at + 2 * step, step, lanes)
    of_right = _two_vectors(weights, at + 4 * step, step, lanes)
    of_bottom = _two_vectors(weights, at + 6 * step, step, lanes)
    of_corner = _two_vectors(weights, at + 8 * step, step, lanes)
    at = task.factors_at + channel // 2
    bias = _two_vectors(parameters.words, at, step // 2, half)
    scale = _two_vectors(parameters.words, at + step, step // 2, half)
    source = task.source + y * task.stride * down + channel
    target = task.target + y * task.pitch + channel
    for _ in range(task.width):
        left, middle = _column(maps, source, down, lanes), _column(maps, source + step, down, lanes)
        right = _column(maps, source + 2 * step, down, lanes)
        a = simd.weigh_pairs(left[0], left[1], of_left)
        b = simd.weigh_pairs(middle[0], middle[1], of_middle)
        c = simd.weigh_pairs(right[0], right[1], of_right)
        d = simd.weigh_pairs(left[2], middle[2], of_bottom)
        e = simd.weigh_pairs(right[2], right[2], of_corner)
        low = simd.add_saturated(a[0] + b[0] + c[0] + d[0] + e[0], bias[0])
        high = simd.add_saturated(a[1] + b[1] + c[1] + d[1] + e[1], bias[1])
        low, high = simd.multiply_high(low, scale[0]), simd.multiply_high(high, scale[1])
        store(maps, target, simd.join_halves(low, high))
        source, target = source + task.stride * step, target + step


@inline
def _convolve_depthwise(task: Task, parameters: Parameters, maps: Out[u8]) -> None:
    for y in range(task.top, task.bottom):
        channel = 0
        while channel + LANES8 <= task.channels:
            _filter_row(task, parameters, maps, y, channel, LANES8, LANES16)
            channel += LANES8
        if LANES8 > 32 and task.channels & 32:
            _filter_row(task, parameters, maps, y, channel, 32, 16)
            channel += 32
        if task.channels & 16:
            _filter_row(task, parameters, maps, y, channel, 16, 8)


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
            _convolve_depthwise(task, parameters, maps)
        elif task.kind == SHORT:
            _convolve_short(task, parameters, maps)
        else:
            _convolve(task, parameters, places, maps, results)
        _fill_border(task, parameters.zeros, maps)
        simd.atomic_add(counters, FINISHED, 1)
