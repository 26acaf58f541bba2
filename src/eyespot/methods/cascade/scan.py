"""Scan levels of a picture. Each tile is resized, integrated and scanned while in cache."""

import threading
from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, f32, f64, i16, i32, i64, inline, kernel, u8
from eyespot._native.simd import convert, item, put, store
from eyespot._native.threads import parallel_map, scratch, thread_count
from eyespot.errors import InputError
from eyespot.methods.cascade.integral import (
    COARSE_SHIFT,
    SPAN,
    integrate_row,
    integrate_tilted_row,
    narrow_row,
    rectangle_sum,
)
from eyespot.methods.cascade.program import LANES, TILE_HEIGHT, TILE_WIDTH, Program
from eyespot.methods.cascade.queues import BATCH, QUEUE, run_blocks, tally
from eyespot.methods.cascade.stages import StageBuffers, contrast_gain, survivors
from eyespot.ops.resize import BLOCK, Taps, blend_span, make_taps, plan_columns, resized_block

MAX_HITS = 5_000_000
_USUAL_HITS = 1 << 17
_PIXELS_FOR_A_THREAD = 400_000

_last = threading.local()


class WindowGrid(NamedTuple):
    """The accepted windows, by level, row and column."""

    levels: np.ndarray
    origins: np.ndarray
    """(N, 2) x and y in the level's pixels."""
    scores: np.ndarray
    """The sum of the last stage."""
    passed: np.ndarray
    """How many windows passed each stage."""


class _Rows(NamedTuple):
    pixels: Out[u8]
    """The last two rows of the level."""
    sums: Out[i32]
    squares: Out[i32]
    tilted: Out[i32]
    """The last rows of each integral image, as rings."""
    skips: Out[u8]
    """For each row of a band, whether its next window is skipped."""


class _Level(NamedTuple):
    grey: In[u8]
    grey_width: int
    height: int
    near: bool


class _Tile(NamedTuple):
    left: int
    top: int
    columns: int
    rows: int
    step: int


@inline
def _skipped(rejected: int, carry: int) -> int:
    """The lanes that follow a window which was itself tested and rejected."""
    rejected &= ~carry
    follows = rejected << 1 | carry
    odd_starts = rejected & ~follows & 0xAAAAAAAAA
    return (0x555555555 ^ ((odd_starts + rejected) << 1)) & follows


@inline
def _measure_contrast(
    program: Program, work: StageBuffers, rows: _Rows, y: int, step: int, first: int, end: int
) -> None:
    """Keep the gains of a row's blocks, and drop their flat windows. The rim does not count."""
    stride, ring, right = program.stride, program.height, program.width - 1
    left, right = (stride >> 1, (right + (right & 1) * stride) >> 1) if step == 2 else (1, right)
    upper, lower = (y + 1) % ring * stride, (y + ring - 1) % ring * stride
    area = float((program.width - 2) * (program.height - 2))
    for block in range(first, end):
        a, b, c, d = upper + left, upper + right, lower + left, lower + right
        total = rectangle_sum(rows.sums, a, b, c, d, LANES)
        gain, contrasted = contrast_gain(
            total, rectangle_sum(rows.squares, a, b, c, d, LANES), area
        )
        store(work.gains, item(work.blocks, block), gain)
        put(work.alive, block, item(work.alive, block) & simd.bits(contrasted))
        left, right = left + LANES, right + LANES


@inline
def _start_row(
    program: Program, work: StageBuffers, rows: _Rows, tile: _Tile, y: int, skip: bool, listed: int
) -> int:
    """Run the first stage, and add the blocks with survivors to those `listed`."""
    count, first, end = (tile.columns + tile.step - 1) >> (tile.step - 1), listed, listed
    for x in range(0, count, LANES):
        put(work.blocks, end, y * program.stride + x)
        put(work.alive, end, (1 << min(LANES, count - x)) - 1)
        end += 1
    if not program.lbp:
        _measure_contrast(program, work, rows, y, tile.step, first, end)
    carry, passes = item(rows.skips, y) + 0, 0
    for block in range(first, end):
        at, tested = item(work.blocks, block), item(work.alive, block) + 0
        alive = survivors(program, work, at, 2 * tile.step - 2, 0, tested) if tested else 0
        skipped = _skipped(tested & ~alive, carry) if skip else 0
        alive, carry = alive & ~skipped, skipped >> LANES & 1
        put(work.blocks, listed, at)
        put(work.alive, listed, alive)
        listed, passes = listed + (alive != 0), passes + simd.count_bits(alive)
    put(rows.skips, y, carry)
    tally(work, 0, passes)
    return listed


@inline
def _pixel_row(program: Program, y: int) -> int:
    return SPAN + (y & 1) * program.stride


@inline
def _integrate(
    program: Program, work: StageBuffers, rows: _Rows, y: int, width: int, step: int
) -> None:
    """Make row `y` of the tile's tables, from the row of pixels above it. Row 0 is arbitrary."""
    stride, ring = program.stride, program.height if not program.lbp else 2
    start, above, row = _pixel_row(program, y - 1), (y - 1) % ring * stride, y % ring * stride
    turned = (SPAN + ((y + 2) & 3) * stride, SPAN + ((y + 3) & 3) * stride, SPAN + (y & 3) * stride)
    integrate_row(rows.pixels, start, width, False, rows.sums, above, row, stride, step)
    if not program.lbp:
        integrate_row(rows.pixels, start, width, True, rows.squares, above, row, stride, step)
    if program.tilted_at:
        starts = start, _pixel_row(program, y)
        integrate_tilted_row(rows.pixels, starts, width, rows.tilted, turned, stride, step)
    for half in range(1 + program.wide):
        shift, at = half * COARSE_SHIFT, half * program.coarse_at + y * stride
        narrow_row(rows.sums, row, width, shift, work.table, at, stride, step)
        if program.tilted_at:
            at += program.tilted_at
            narrow_row(rows.tilted, turned[2], width, shift, work.table, at, stride, step)


@inline
def _place_hits(
    program: Program, work: StageBuffers, tile: _Tile, level: int, first_hit: int
) -> None:
    for hit in range(first_hit, min(work.passed[-1], len(work.scores))):
        row, column = divmod(item(work.hits, 3 * hit), program.stride)
        put(work.hits, 3 * hit, level)
        put(work.hits, 3 * hit + 1, tile.left + column * tile.step)
        put(work.hits, 3 * hit + 2, tile.top + row)


@inline
def _resize_row(
    program: Program, level: _Level, taps: Taps, rows: _Rows, tile: _Tile, y: int
) -> None:
    span = tile.columns + program.width - 1
    start = item(taps.columns, tile.left)
    end = min(item(taps.columns, tile.left + span - 1) + 2, level.grey_width)
    grey_height = len(level.grey) // level.grey_width
    blend_span(
        taps, level.grey, 0, level.grey_width, grey_height, tile.top + y, level.height, start, end
    )
    for x in range(0, span, BLOCK):
        block = convert(resized_block(taps, tile.left + x, level.near), u8)
        store(rows.pixels, _pixel_row(program, y) + x, block)


@inline
def _scan_tile(
    program: Program,
    level: _Level,
    taps: Taps,
    rows: _Rows,
    work: StageBuffers,
    tile: _Tile,
    skip: bool,
) -> None:
    """Each row of windows is tested as soon as its last row of pixels is in."""
    listed = 0
    for y in range(tile.rows + program.height):
        if y:
            _resize_row(program, level, taps, rows, tile, y - 1)
        _integrate(program, work, rows, y, tile.columns + program.width - 1, tile.step)
        ready = y - program.height
        if ready >= 0 and ready & (tile.step - 1) == 0:
            listed = _start_row(program, work, rows, tile, ready, skip, listed)
        if listed >= BATCH or ready == tile.rows - 1:
            run_blocks(program, work, tile.step, listed, ready == tile.rows - 1)
            listed = 0


@kernel
def _scan(
    program: Program,
    grey: In[u8],
    grey_width: int,
    levels: In2[i32],
    share: int,
    shares: int,
    skip: bool,
    taps: Taps,
    rows: _Rows,
    work: StageBuffers,
) -> None:
    """Scan one in every `shares` bands of tiles."""
    band = 0
    for number in range(len(levels)):
        width, height = levels[number, 0] + 0, levels[number, 1] + 0
        right, bottom, step = width - program.width + 1, levels[number, 2], levels[number, 3] + 0
        level = _Level(grey, grey_width, height, plan_columns(taps, grey_width, width))
        for top in range(0, bottom, TILE_HEIGHT):
            band += 1
            if band % shares != share:
                continue
            for y in range(TILE_HEIGHT):
                put(rows.skips, y, 0)
            for left in range(0, right, TILE_WIDTH):
                size = min(TILE_WIDTH, right - left), min(TILE_HEIGHT, bottom - top)
                tile, first_hit = _Tile(left, top, size[0], size[1], step), work.passed[-1]
                _scan_tile(program, level, taps, rows, work, tile, skip)
                _place_hits(program, work, tile, number, first_hit)


def _memory(program: Program) -> tuple[_Rows, StageBuffers]:
    """This thread's buffers. Setting them up would cost a small picture as much as its scan."""
    if getattr(_last, "program", None) is not program:
        stages, stride = len(program.thresholds), program.stride
        rows = _Rows(
            scratch("cascade pixels", 3 * stride, u8),
            scratch("cascade sums", (program.height + 1) * stride, i32),
            scratch("cascade squares", (program.height + 1) * stride, i32),
            scratch("cascade tilted sums", 5 * stride, i32),
            np.empty(TILE_HEIGHT, u8),
        )
        blocks, alive, thin_blocks, thin_alive = np.empty((4, BATCH + TILE_WIDTH), i64)
        work = StageBuffers(
            scratch("cascade table", 2 * program.coarse_at, i16),
            scratch("cascade gains", program.packed_at + LANES, f32),
            blocks,
            alive,
            thin_blocks,
            thin_alive,
            np.zeros(stages + 1, i32),
            np.zeros(stages * QUEUE, i32),
            np.zeros(stages, i64),
            scratch("cascade hits", 3 * _USUAL_HITS, i32),
            scratch("cascade scores", _USUAL_HITS, f64),
        )
        _last.memory, _last.program = (rows, work), program
    return _last.memory  # type: ignore[no-any-return]


def _scan_share(
    program: Program, grey: np.ndarray, levels: np.ndarray, share: int, shares: int, skip: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    (rows, work), taps = _memory(program), make_taps(grey.shape[1], int(levels[0, 0]))
    while True:
        work.passed.fill(0)
        _scan(program, grey.ravel(), grey.shape[1], levels, share, shares, skip, taps, rows, work)
        count = int(work.passed[-1])
        if count <= len(work.scores) or count > MAX_HITS:
            hits = work.hits[: 3 * count].reshape(-1, 3)
            return hits.copy(), work.scores[:count].copy(), work.passed.copy()
        work = work._replace(hits=np.empty(3 * count, i32), scores=np.empty(count))


def scan(program: Program, grey: np.ndarray, levels: np.ndarray, *, skip: bool) -> WindowGrid:
    """The windows that pass every stage.

    Args:
        levels: int32 rows of width, height, rows of windows, and step (1 or 2). The picture is
            resized to each. Each holds at least one window, and the first is the widest.
        skip: leave out the window after each that the first stage rejects, as OpenCV does.
    """
    shares = min(thread_count(), 1 + grey.size * len(levels) // _PIXELS_FOR_A_THREAD)
    parts = parallel_map(
        lambda share: _scan_share(program, grey, levels, share, shares, skip), range(shares)
    )
    hits, scores, passed = parts[0]
    if shares > 1:
        hits, scores = (np.concatenate([part[column] for part in parts]) for column in (0, 1))
        passed = np.sum([part[2] for part in parts], 0)
    if passed[-1] > MAX_HITS:
        raise InputError(
            f"The cascade accepts more than {MAX_HITS:,} windows of this picture. Raise the "
            "smallest size, or use a cascade with more stages."
        )
    if not len(hits):
        return WindowGrid(hits[:, 0], hits[:, 1:], scores, passed)
    order = np.lexsort((hits[:, 1], hits[:, 2], hits[:, 0]))
    hits = hits[order]
    return WindowGrid(hits[:, 0], hits[:, 1:], scores[order], passed)
