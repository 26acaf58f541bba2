"""What becomes of the windows that pass the first stage.

Neighbouring windows share a vector, a block, for as long as enough of them are alive. The last few
wait in a queue for their next stage. When a queue holds a vector's worth, the points that they
will read are copied side by side, and they go on together in full lanes with aligned loads.
"""

from typing import Any

from eyespot._native import simd
from eyespot._native.jit import i16, i32, i64, inline
from eyespot._native.simd import Vector, item, join, load, put, reinterpret, shuffle, store, take
from eyespot.methods.cascade.program import LANES, PACKED_STAGES, RUN, Program
from eyespot.methods.cascade.stages import StageBuffers, exact_score, survivors

BATCH = 32
"""Blocks that go through a stage together, which keeps branches predictable."""

QUEUE = 2 * LANES


@inline
def tally(work: StageBuffers, stage: int, count: int) -> None:
    put(work.passed, stage, item(work.passed, stage) + count)


def _zip_orders(size: int) -> tuple[tuple[int, ...], ...]:
    """Interleave the low, or the high, halves of every 16 bytes, in elements of that size."""
    lanes, group = 2 * LANES // size, 16 // size
    low = [lane // group * group + lane % group // 2 + lane % 2 * lanes for lane in range(lanes)]
    return tuple(low), tuple(lane + group // 2 for lane in low)


_ONES, _TWOS, _FOURS = map(_zip_orders, (2, 4, 8))
_QUARTER, _SECOND = LANES // 4, 16 % LANES


@inline
def _zip(a: Vector, b: Vector, unit: type, orders: tuple[Any, ...]) -> tuple[Vector, Vector]:
    a, b = reinterpret(a, unit), reinterpret(b, unit)
    return shuffle(a, b, orders[0]), shuffle(a, b, orders[1])


@inline
def _two_runs(work: StageBuffers, window: int, offset: int) -> Vector:
    a = load(work.table, item(work.queues, window) + offset, RUN)
    b = load(work.table, item(work.queues, window + 8) + offset, RUN)
    return join(reinterpret(a, i64), reinterpret(b, i64))


@inline
def _runs(work: StageBuffers, window: int, offset: int) -> Vector:
    """A run of every eighth window."""
    both = join(_two_runs(work, window, offset), _two_runs(work, window + _SECOND, offset))
    return take(both, 0, 1, _QUARTER)


@inline
def _four_windows(work: StageBuffers, window: int, offset: int) -> tuple[Vector, ...]:
    a, b = _zip(_runs(work, window, offset), _runs(work, window + 1, offset), i16, _ONES)
    c, d = _zip(_runs(work, window + 2, offset), _runs(work, window + 3, offset), i16, _ONES)
    return _zip(a, c, i32, _TWOS) + _zip(b, d, i32, _TWOS)


@inline
def _pack(program: Program, work: StageBuffers, step: int, stage: int, first: int) -> None:
    """Transpose the points of the windows from `first` in the queues."""
    span = (step - 1) * len(program.thresholds) + stage
    store(work.gains, program.packed_at, simd.gather(work.gains, load(work.queues, first, LANES)))
    for run in range(item(program.run_starts, span), item(program.run_starts, span + 1), 2):
        source, target = item(program.runs, run), program.packed_at + item(program.runs, run + 1)
        left, right = _four_windows(work, first, source), _four_windows(work, first + 4, source)
        for pair in range(4):
            even, odd = _zip(left[pair], right[pair], i64, _FOURS)
            store(work.table, target + 2 * pair * LANES, reinterpret(even, i16))
            store(work.table, target + (2 * pair + 1) * LANES, reinterpret(odd, i16))


@inline
def _last_stage(
    program: Program, work: StageBuffers, at: int, layout: int, alive: int, places: Vector
) -> None:
    """Note the live windows that pass it as hits, with their exact scores."""
    stage = len(program.thresholds) - 1
    score = exact_score(program, work, at, layout, stage)
    alive &= simd.bits(score >= item(program.thresholds, stage))
    index = item(work.passed, stage)
    tally(work, stage, simd.count_bits(alive))
    while alive and index < len(work.scores):
        lane = simd.lowest_bit(alive)
        put(work.hits, 3 * index, simd.lane(places, lane))
        put(work.scores, index, simd.lane(score, lane))
        alive, index = alive & (alive - 1), index + 1


@inline
def _enqueue(work: StageBuffers, stage: int, alive: int, places: Vector) -> None:
    index = stage * QUEUE + item(work.waiting, stage)
    while alive:
        put(work.queues, index, simd.lane(places, simd.lowest_bit(alive)))
        alive, index = alive & (alive - 1), index + 1
    put(work.waiting, stage, index - stage * QUEUE)


@inline
def _run_queue(program: Program, work: StageBuffers, step: int, stage: int) -> int:
    """Take one group of windows from a queue; returns the stage that the survivors wait for."""
    packed = item(work.waiting, stage) > 2
    count = min(item(work.waiting, stage), LANES) if packed else 1
    put(work.waiting, stage, item(work.waiting, stage) - count)
    first = stage * QUEUE + item(work.waiting, stage)
    places, layout = load(work.queues, first, LANES), 2 * step - 2 + packed
    at, end = item(work.queues, first) + 0, len(program.thresholds)
    if packed:
        _pack(program, work, step, stage, first)
        at, end = program.packed_at, min(stage + PACKED_STAGES, end)
    alive = (1 << count) - 1
    while alive and stage < end:
        if stage == len(program.thresholds) - 1:
            _last_stage(program, work, at, layout, alive, places)
            return end
        alive = survivors(program, work, at, layout, stage, alive)
        tally(work, stage, simd.count_bits(alive))
        stage += 1
    _enqueue(work, stage, alive, places)
    return stage


@inline
def _thin_out(
    program: Program, work: StageBuffers, step: int, stage: int, listed: int, flush: bool
) -> int:
    """Queue the windows of blocks that have few left; returns how many blocks stay."""
    kept, thin, few = 0, 0, item(program.sparse, stage)
    for block in range(listed):
        at, alive = item(work.blocks, block), item(work.alive, block)
        put(work.blocks, kept, at)
        put(work.alive, kept, alive)
        put(work.thin_blocks, thin, at)
        put(work.thin_alive, thin, alive)
        stays = simd.count_bits(alive) > few
        kept, thin = kept + stays, thin + (alive != 0) - stays
    while thin or (flush and item(work.waiting, stage)):
        least, queue = LANES if thin else 1, stage
        if thin:
            thin -= 1
            places = simd.iota(i32, LANES) + item(work.thin_blocks, thin)
            _enqueue(work, stage, item(work.thin_alive, thin) + 0, places)
        # A group's survivors may fill a later queue.
        while item(work.waiting, queue) >= least:
            queue, least = _run_queue(program, work, step, queue), LANES
    return kept


@inline
def run_blocks(program: Program, work: StageBuffers, step: int, listed: int, flush: bool) -> None:
    """Take the listed blocks through all stages but the first; `flush` empties the queues."""
    last, layout = len(program.thresholds) - 1, 2 * step - 2
    for stage in range(1, last + 1):
        listed, passes = _thin_out(program, work, step, stage, listed, flush), 0
        if not (listed or flush):
            return
        for block in range(listed):
            at, alive = item(work.blocks, block) + 0, item(work.alive, block) + 0
            if stage == last:
                _last_stage(program, work, at, layout, alive, simd.iota(i32, LANES) + at)
            else:
                alive = survivors(program, work, at, layout, stage, alive)
                put(work.alive, block, alive)
                passes += simd.count_bits(alive)
        tally(work, stage, passes)
