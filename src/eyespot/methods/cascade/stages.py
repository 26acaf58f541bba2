"""One stage of a cascade, for a window in each lane, in the arithmetic that OpenCV uses."""

from typing import NamedTuple

from eyespot._native import simd
from eyespot._native.jit import In, Out, f32, f64, i16, i32, i64, inline, u8, u16, u32
from eyespot._native.simd import Vector, convert, item, load, reinterpret, splat, where
from eyespot.methods.cascade.integral import rectangle_sum, widen
from eyespot.methods.cascade.program import (
    EDGE,
    EXACT,
    FORM,
    GENERAL,
    HAAR_CORNERS,
    HAAR_WORDS,
    LANES,
    LBP_CORNERS,
    LBP_WORDS,
    LINE,
    NODE,
    ROUNDED,
    SUBSET,
    THRESHOLD,
    WEIGHTS,
    WIDE,
    Program,
)

_LANE_BYTES = 2 * LANES
_CLOCKWISE = (0, 1, 2, 6, 10, 9, 8, 4)


class StageBuffers(NamedTuple):
    """A thread's memory for a scan. A window is known by its place in `table`."""

    table: Out[i16]
    gains: Out[f32]
    blocks: Out[i64]
    alive: Out[i64]
    """A bit for each window of each block."""
    thin_blocks: Out[i64]
    thin_alive: Out[i64]
    waiting: Out[i32]
    """The length of each stage's queue."""
    queues: Out[i32]
    passed: Out[i64]
    """How many windows passed each stage. Hits are counted even when there is no room for them."""
    hits: Out[i32]
    """Three numbers a hit: its level, x and y, or at first its place."""
    scores: Out[f64]


@inline
def contrast_gain(total: Vector, squares: Vector, area: float) -> tuple[Vector, Vector]:
    """What Haar features are multiplied by, and the lanes with enough contrast to be tested."""
    sums = convert(total, f64)
    spread = convert(convert(squares, u32), f64) * area - sums * sums
    gain = convert(1.0 / simd.sqrt(spread), f32)
    # Without any spread the gain is infinite or not a number, and fails as well.
    return gain, convert(gain, f64) * area < 0.1


@inline
def _float(records: In[i32], word: int) -> Vector:
    return reinterpret(splat(item(records, word), LANES), f32)


@inline
def _corner(table: In[i16], at: int, records: In[i32], word: int) -> Vector:
    return load(table, at + item(records, word), LANES)


@inline
def _box(table: In[i16], at: int, records: In[i32], word: int) -> Vector:
    a, b = at + item(records, word), at + item(records, word + 1)
    return rectangle_sum(
        table, a, b, at + item(records, word + 2), at + item(records, word + 3), LANES
    )


@inline
def _wide_sum(table: In[i16], a: int, b: int, c: int, d: int, up: int) -> Vector:
    coarse = rectangle_sum(table, a + up, b + up, c + up, d + up, LANES)
    return widen(rectangle_sum(table, a, b, c, d, LANES), coarse) & 0x3FFFFFF


@inline
def _wide_box(program: Program, table: In[i16], at: int, word: int, down: int) -> Vector:
    """A rectangle whose lower corners come `down` words after its upper ones."""
    records, below = program.records, word + down
    a, b = at + item(records, word), at + item(records, word + 1)
    c, d = at + item(records, below), at + item(records, below + 1)
    return _wide_sum(table, a, b, c, d, program.coarse_at)


@inline
def whole_feature(table: In[i16], at: int, records: In[i32], node: int) -> Vector:
    form, corners = item(records, node + FORM), node + HAAR_CORNERS
    value = _box(table, at, records, corners)
    if form == EDGE:
        pair = _corner(table, at, records, corners + 4) - _corner(table, at, records, corners + 5)
        return value + pair + pair
    value += _box(table, at, records, corners + 4) * item(records, node + WEIGHTS + 1)
    if form == LINE:
        return value
    return value + _box(table, at, records, corners + 8) * item(records, node + WEIGHTS + 2)


@inline
def _haar_goes_left(program: Program, table: In[i16], at: int, gain: Vector, node: int) -> Vector:
    records = program.records
    if not item(records, node + WIDE):
        value = convert(convert(whole_feature(table, at, records, node), i32), f32)
    elif item(records, node + FORM) != GENERAL:
        coarse = whole_feature(table, at + program.coarse_at, records, node)
        value = convert(widen(whole_feature(table, at, records, node), coarse), f32)
    else:
        value = splat(f32(0), LANES)
        for part in range(3):
            box = _wide_box(program, table, at, node + HAAR_CORNERS + 4 * part, 2)
            value += convert(box, f32) * _float(records, node + WEIGHTS + part)
    return value * gain < _float(records, node + THRESHOLD)


@inline
def _spans(table: In[i16], at: int, records: In[i32], word: int) -> tuple[Vector, Vector, Vector]:
    a, b = _corner(table, at, records, word), _corner(table, at, records, word + 1)
    c, d = _corner(table, at, records, word + 2), _corner(table, at, records, word + 3)
    return reinterpret(b - a, u16), reinterpret(c - b, u16), reinterpret(d - c, u16)


@inline
def narrow_pattern(table: In[i16], at: int, records: In[i32], word: int) -> tuple[Vector, Vector]:
    """Bits 7 to 4 of the pattern as a number, and bits 3 to 0 as a power of two."""
    a, b = _spans(table, at, records, word), _spans(table, at, records, word + 4)
    c, d = _spans(table, at, records, word + 8), _spans(table, at, records, word + 12)
    centre = c[1] - b[1]
    high = where(b[0] - a[0] >= centre, u16(8), u16(0))
    high = where(b[1] - a[1] >= centre, high + 4, high)
    high = where(b[2] - a[2] >= centre, high + 2, high)
    high = where(c[2] - b[2] >= centre, high + 1, high)
    bit = where(d[2] - c[2] >= centre, u16(256), u16(1))
    bit = where(d[1] - c[1] >= centre, bit << 4, bit)
    bit = where(d[0] - c[0] >= centre, bit << 2, bit)
    return high, where(c[0] - b[0] >= centre, bit << 1, bit)


@inline
def _wide_pattern(program: Program, table: In[i16], at: int, word: int) -> tuple[Vector, Vector]:
    centre, pattern = _wide_box(program, table, at, word + 5, 4), splat(u16(0), LANES)
    for cell in _CLOCKWISE:
        brighter = _wide_box(program, table, at, word + cell, 4) >= centre
        pattern = pattern + pattern + convert(brighter, u16)
    return pattern >> 4, splat(u16(1), LANES) << (pattern & 15)


@inline
def _look_up(records: In[i32], word: int, indices: Vector) -> Vector:
    entries = reinterpret(load(records, word, 4), u8)
    entries = simd.join(entries, entries)
    entries = simd.take(simd.join(entries, entries), 0, 1, _LANE_BYTES)
    return reinterpret(simd.permute_bytes(entries, reinterpret(indices, u8)), u16)


@inline
def _lbp_goes_left(program: Program, table: In[i16], at: int, node: int) -> Vector:
    """The record holds the low bytes of the set's sixteen 16-bit words, then their high bytes."""
    records = program.records
    if item(records, node + WIDE):
        high, bit = _wide_pattern(program, table, at, node + LBP_CORNERS)
    else:
        high, bit = narrow_pattern(table, at, records, node + LBP_CORNERS)
    lower, upper = (
        _look_up(records, node + SUBSET, high),
        _look_up(records, node + SUBSET + 4, high),
    )
    return (lower & 255 | upper << 8) & bit != 0


@inline
def _goes_left(
    program: Program, table: In[i16], at: int, gain: Vector, node: int, lbp: bool
) -> tuple[Vector, int]:
    """With the start of the node's record."""
    if lbp:
        return _lbp_goes_left(program, table, at, node * LBP_WORDS), node * LBP_WORDS
    return _haar_goes_left(program, table, at, gain, node * HAAR_WORDS), node * HAAR_WORDS


@inline
def _leaves(
    program: Program,
    table: In[i16],
    at: int,
    gain: Vector,
    root: int,
    end: int,
    kind: int,
    lbp: bool,
) -> Vector:
    """The leaf that each lane reaches. Every node is tested, and counts for the lanes at it."""
    records = program.records
    left, record = _goes_left(program, table, at, gain, root, lbp)
    reached = where(left, item(records, record + kind), item(records, record + kind + 1))
    for node in range(root + 1, end):
        left, record = _goes_left(program, table, at, gain, node, lbp)
        branch = where(left, item(records, record + kind), item(records, record + kind + 1))
        reached = where(reached == NODE + node - root, branch, reached)
    return reached


@inline
def _extent(program: Program, layout: int, stage: int) -> tuple[int, int, int]:
    """The layout's first node, and the range of the stage's trees."""
    base = layout * item(program.tree_starts, len(program.tree_starts) - 1)
    return base, item(program.stage_starts, stage), item(program.stage_starts, stage + 1)


@inline
def _rounded_score(
    program: Program, work: StageBuffers, at: int, layout: int, stage: int, lbp: bool
) -> Vector:
    table, gain = work.table, load(work.gains, at, LANES)
    base, first, end = _extent(program, layout, stage)
    score, starts = splat(i32(0), LANES), program.tree_starts
    if program.stumps:
        for node in range(base + first, base + end):
            left, record = _goes_left(program, table, at, gain, node, lbp)
            score = where(left, score + item(program.records, record + ROUNDED), score)
    else:
        for tree in range(first, end):
            root, last = base + item(starts, tree), base + item(starts, tree + 1)
            score += _leaves(program, table, at, gain, root, last, ROUNDED, lbp)
    return score


@inline
def exact_score(program: Program, work: StageBuffers, at: int, layout: int, stage: int) -> Vector:
    """The sum of the stage's leaves for the windows from `at` on."""
    table, gain = work.table, load(work.gains, at, LANES)
    base, first, end = _extent(program, layout, stage)
    score, starts = splat(f64(0), LANES), program.tree_starts
    for tree in range(first, end):
        root, last = base + item(starts, tree), base + item(starts, tree + 1)
        leaves = _leaves(program, table, at, gain, root, last, EXACT, program.lbp)
        score += convert(reinterpret(leaves, f32), f64)
    return score


@inline
def survivors(
    program: Program, work: StageBuffers, at: int, layout: int, stage: int, alive: int
) -> int:
    """Those of the live lanes that pass the stage."""
    if program.lbp:
        score = _rounded_score(program, work, at, layout, stage, True)
    else:
        score = _rounded_score(program, work, at, layout, stage, False)
    alive &= simd.bits(score >= item(program.near_ties, 2 * stage))
    if alive & simd.bits(score < item(program.near_ties, 2 * stage + 1)):
        exact = exact_score(program, work, at, layout, stage)
        return alive & simd.bits(exact >= item(program.thresholds, stage))
    return alive
