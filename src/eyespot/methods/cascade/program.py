"""A cascade laid out for scanning: a record of table offsets and constants for each node.

Pictures are scanned in tiles of one size, so the offsets are worked out once for a cascade. There
are four layouts: windows 1 or 2 pixels apart, read in place or after packing (see `queues`).
"""

from typing import NamedTuple

import numpy as np

from eyespot._native.jit import In, f64, i32
from eyespot._native.simd import LANES16
from eyespot.methods.cascade.cascade import Cascade, HaarTests
from eyespot.methods.cascade.integral import SPAN, table_offsets

LANES = LANES16
"""Windows that are tested at a time."""

TILE_WIDTH, TILE_HEIGHT = 256, 192
"""The pixels of a tile at which windows may start."""

PACKED_STAGES = 2
"""Stages that a group of windows runs through each time that it is packed."""

# A record starts with its left and right branch twice over: with leaves as the bits of a float32,
# and with leaves rounded to integers. A branch that is a node holds NODE plus the node's place in
# its tree, which no leaf does.
EXACT, ROUNDED, NODE = 0, 2, 0x7F800000
WIDE = 4
"""Whether the feature's sums may need more than 16 bits."""
FORM, THRESHOLD, WEIGHTS, HAAR_CORNERS, HAAR_WORDS = 5, 6, 7, 10, 22
SUBSET, LBP_CORNERS, LBP_WORDS = 5, 13, 29
# How a Haar feature is added up. In integers: a rectangle and twice a pair of corners; a rectangle
# and multiples of one or of two others. Or, with any weights, in floating point.
EDGE, LINE, TRIPLE, GENERAL = range(4)

RUN = 8
"""Points of a table's row that are packed at a time."""

_PACKING_COST = 12.0
"""Of a run for a group of windows, in loads."""


class Program(NamedTuple):
    records: In[i32]
    tree_starts: In[i32]
    stage_starts: In[i32]
    """In trees."""
    thresholds: In[f64]
    near_ties: In[i32]
    """By stage: the range of rounded scores that may lie on either side of the threshold."""
    sparse: In[i32]
    """By stage: a block with no more live windows than this hands them over for packing."""
    runs: In[i32]
    """Pairs of a place in the table and one in the packed group, to copy a run of points at."""
    run_starts: In[i32]
    """By step and stage: where the runs begin that a group packed at this stage needs."""
    width: int
    height: int
    stride: int
    tilted_at: int
    """Where the turned table starts; 0 if no feature is tilted."""
    packed_at: int
    coarse_at: int
    """Where all of that is repeated with the coarse bits."""
    wide: bool
    lbp: bool
    stumps: bool


def prepare(cascade: Cascade) -> Program:
    """A lone stage is laid out twice, since the scan treats the first and the last apart."""
    if len(cascade) == 1:
        cascade = Cascade.chain([cascade, cascade])
    tests, starts = cascade.tests, cascade.stage_starts()
    stride = (-(-(TILE_WIDTH + cascade.width) // SPAN) + 1) * SPAN
    plane = (TILE_HEIGHT + cascade.height + 2) * stride
    corners = tests.corners()
    if isinstance(tests, HaarTests):
        constants, corners, used = haar_records(tests, corners)
        planes = tests.tilted[:, None] * plane
    else:
        halves = tests.subsets.view(np.uint8).reshape(-1, 16, 2).swapaxes(1, 2).reshape(-1, 32)
        constants = np.c_[tests.cells[:, 2:].prod(1) * 255 >= 2**16, halves.view(i32)]
        used, planes = np.ones(corners.shape[:2], bool), np.zeros((len(tests), 1), int)
    wide, tilted_at = constants[:, 0] > 0, int(planes.max())
    packed_at = tilted_at + plane
    coarse_at = packed_at + 2 * (cascade.height + 1) * (cascade.width + 4 * RUN) * LANES
    thresholds = cascade.passing_scores()
    stage_of = np.arange(len(cascade)).repeat(np.diff(starts))
    branches, near_ties = _branches(cascade, stage_of, thresholds)
    layouts, copies, counts = [], [], []
    for step in (1, 2):
        offsets = table_offsets(corners, stride, step) + planes
        packed, runs, count = _packing(offsets, used, wide, stage_of, coarse_at)
        layouts += [np.c_[branches, constants, each] for each in (offsets, packed)]
        copies.append(runs)
        counts.append(count)
    loads = np.add.reduceat(used.sum(1) * (1 + wide) + 2, starts[:-1])
    return Program(
        records=np.ravel(layouts).astype(i32),
        tree_starts=np.r_[0, cascade.tree_sizes.cumsum()].astype(i32),
        stage_starts=np.r_[0, cascade.stage_sizes.cumsum()].astype(i32),
        thresholds=thresholds,
        near_ties=near_ties.ravel().astype(i32),
        sparse=(LANES * loads / (_PACKING_COST * counts[0] + loads)).astype(i32),
        runs=np.concatenate(copies).ravel().astype(i32),
        run_starts=2 * np.r_[0, np.cumsum(counts)].astype(i32),
        width=cascade.width,
        height=cascade.height,
        stride=stride,
        tilted_at=tilted_at,
        packed_at=packed_at,
        coarse_at=coarse_at,
        wide=bool(wide.any()),
        lbp=not isinstance(tests, HaarTests),
        stumps=bool((cascade.tree_sizes == 1).all()),
    )


def _branches(
    cascade: Cascade, stage_of: np.ndarray, thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first four words of each record, and each stage's range of near ties.

    Integer sums are several times cheaper than OpenCV's float64, and nearly always decide alike.
    Every tree's leaves are lowered by its root's right leaf, so that a stump adds or does nothing.
    """
    leaves = np.where(cascade.children, 0, cascade.leaves.astype(f64))
    roots = cascade.roots()
    floors = np.bincount(stage_of, leaves[:, 1] * (roots == np.arange(len(roots))))
    lowered = leaves - leaves[roots, 1:]
    unit = np.bincount(stage_of, (abs(lowered) + abs(leaves)).max(1)) / 2**29 + 1e-300
    rounded = np.rint(lowered / unit[stage_of, None]).astype(i32)
    middle = (thresholds - floors).clip(-(2**30) * unit, 2**30 * unit) / unit
    near_ties = np.rint(middle[:, None] + (cascade.stage_sizes[:, None] + 2) * [-1, 1])
    children = np.tile(cascade.children, 2)
    return np.where(children, NODE + children, np.c_[cascade.leaves.view(i32), rounded]), near_ties


def haar_records(tests: HaarTests, corners: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each node's constants, its corners in the order of its form, and which of them are read.

    Where float32 would round nothing, integers give the same value with fewer loads.
    """
    weights = tests.weights.astype(f64)
    areas = tests.rectangles[..., 2:].prod(-1) * (1 + tests.tilted[:, None])
    multiples = weights[:, 1:]
    whole = (weights[:, 0] == -1) & ((multiples % 1 == 0) & (multiples >= 0)).all(1)
    whole &= (multiples.sum(1) <= 15) & ((abs(weights) * areas).sum(1) * 255 < 2**24)
    form = np.where(whole, np.where(weights[:, 2], TRIPLE, LINE), GENERAL)
    order = np.where(whole[:, None], [1, 0, 3, 2, *range(4, 12)], range(12))
    # Twice a half minus the whole: their two shared corners need reading only once.
    shared = (corners[:, :4] == corners[:, 4:8]).all(-1)
    for side, merged in {
        (0, 1): (0, 1, 3, 2, 7, 6),
        (2, 3): (1, 0, 2, 3, 4, 5),
        (0, 2): (0, 2, 3, 1, 7, 5),
        (1, 3): (2, 0, 1, 3, 4, 6),
    }.items():
        edge = (form == LINE) & (weights[:, 1] == 2) & shared[:, side].all(1)
        form[edge], order[edge, :6] = EDGE, merged
    words = tests.weights.view(i32).copy()
    words[whole] = weights[whole]
    cancelled = (areas * _inside_first(tests, corners) * (weights >= 1)).max(1)
    extreme = 255 * (np.maximum(areas[:, 0], (multiples * areas[:, 1:]).sum(1)) - cancelled)
    constants = np.c_[~whole | (extreme >= 2**15), form, tests.thresholds.view(i32), words]
    used = np.arange(12) < np.array([6, 8, 12, 12])[form, None]
    return constants, np.take_along_axis(corners, order[..., None], 1), used


def _inside_first(tests: HaarTests, corners: np.ndarray) -> np.ndarray:
    """(nodes, 3): whether each rectangle lies within its feature's first."""
    upright = np.where(tests.tilted[:, None, None], corners @ [[1, -1], [1, 1]], corners)
    starts, ends = upright[:, ::4], upright[:, 3::4]
    return np.asarray(((starts >= starts[:, :1]) & (ends <= ends[:, :1])).all(-1))


def _packing(
    offsets: np.ndarray, used: np.ndarray, wide: np.ndarray, stage_of: np.ndarray, coarse_at: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Offsets in a packed group; the runs to copy, stage after stage; and how many a stage."""
    node = used.nonzero()[0]
    places, slots = np.unique(offsets[used] // RUN, return_inverse=True)
    packed = np.zeros_like(offsets)
    packed[used] = (RUN * slots + offsets[used] % RUN) * LANES
    needed = np.zeros((stage_of[-1] + 1, 2, len(places)), bool)
    for earlier in range(PACKED_STAGES):
        stage = np.maximum(stage_of[node] - earlier, 0)
        needed[stage, 0, slots] = needed[stage, 1 * wide[node], slots] = True
    stages, halves, slots = needed.nonzero()
    runs = np.c_[RUN * places[slots], RUN * LANES * slots] + coarse_at * halves[:, None]
    return packed, runs, np.bincount(stages)
