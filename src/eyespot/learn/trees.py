"""RealBoost over small, complete trees on features of one byte each.

Each tree is grown on a sample of the examples, drawn by weight, so a split only has to count.
Sixty-four neighbouring features are counted at once, against thresholds that are simply the
values of other examples. The leaves are then set from all the examples.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, f32, f64, i8, i32, inline, kernel, u8, u16, u64
from eyespot._native.simd import Vector, convert, item, load, put, splat, store, where
from eyespot._native.threads import parallel_map
from eyespot.learn.boosting import boost
from eyespot.learn.tree_lanes import Heaps, as_heaps, offsets_of, sum_votes
from eyespot.storage import Stored, require, require_array

UNIT = 16
"""A leaf's value is its vote times this."""
LARGEST_LEAF = 31
"""Four leaves add up within a signed byte."""
MAX_DEPTH = 4
_BLOCK = 64
_MOST_FEATURES = 2**24


@dataclass(frozen=True, eq=False)
class Trees(Stored, kind="trees"):
    """Trees as heaps: from node n, a feature above the threshold leads to 2n + 1, else to 2n.

    Attributes:
        features, thresholds: (trees, 2**depth) for nodes 1 and up.
        leaves: (trees, 2**depth) votes, in units of 1 / UNIT.
    """

    features: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.features, "features", i32, (None, None), below=2**31)
        require_array(self.thresholds, "thresholds", u8, self.features.shape)
        require_array(self.leaves, "leaves", i8, self.features.shape)
        require(self.leaves.shape[1] in (2, 4, 8, 2**MAX_DEPTH), "the trees are not complete")
        require((abs(self.leaves.astype(int)) <= LARGEST_LEAF).all(), "a leaf is too large")

    def __len__(self) -> int:
        return len(self.leaves)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.features[rows], self.thresholds[rows], self.leaves[rows])

    @property
    def depth(self) -> int:
        return self.leaves.shape[1].bit_length() - 1

    @cached_property
    def heaps(self) -> Heaps:
        return as_heaps(self.thresholds, self.leaves)

    @cached_property
    def _reach(self) -> tuple[int, np.ndarray]:
        return int(self.features.max(initial=0)), offsets_of(self.features)

    def score(self, examples: np.ndarray) -> np.ndarray:
        """The sum of votes for each row of bytes: about half the log odds of being positive."""
        last, offsets = self._reach
        require(last < min(examples.shape[1], _MOST_FEATURES), "a feature does not exist")
        return sum_votes(examples, offsets, self.heaps) / UNIT


@inline
def _leaf(examples: In2[u8], row: int, features: In[i32], thresholds: In[u8], depth: int) -> int:
    node, start = 1, row * examples.shape[1]
    for _ in range(depth):
        node = 2 * node + (item(examples, start + item(features, node)) > item(thresholds, node))
    return node - (1 << depth)


class _Work(NamedTuple):
    drawn: Out[i32]
    """The sampled examples, positives first."""
    nodes: Out[i32]
    """The node that each of them has reached."""
    members: Out[i32]
    block: Out[u8]
    counts: Out[u16]
    mass: Out[f64]


@inline
def _random(state: Out[u64], below: int) -> int:
    state[0] = state[0] * u64(6364136223846793005) + u64(1442695040888963407)
    return np.int64(((state[0] >> u64(32)) * u64(below)) >> u64(32))  # type: ignore[return-value]


@inline
def _count_above(
    block: Out[u8], first: int, last: int, limits: Vector, counts: Out[u16], at: int
) -> None:
    """For four rows of thresholds, how many of the block's rows exceed each."""
    for k in range(4):
        store(counts, at + k * _BLOCK, splat(u16(0), _BLOCK))
    for start in range(first, last, 255):
        a = b = c = d = splat(u8(0), _BLOCK)
        for row in range(start, min(start + 255, last)):
            values = load(block, row * _BLOCK, _BLOCK)
            a, b = where(values > limits[0], a + 1, a), where(values > limits[1], b + 1, b)
            c, d = where(values > limits[2], c + 1, c), where(values > limits[3], d + 1, d)
        for k, tally in enumerate((a, b, c, d)):
            store(
                counts, at + k * _BLOCK, load(counts, at + k * _BLOCK, _BLOCK) + convert(tally, u16)
            )


@inline
def _split(
    examples: In2[u8], work: _Work, positives: int, count: int, blocks: int, state: Out[u64]
) -> tuple[int, int]:
    """The feature and threshold that leave the node's members least mixed."""
    width, block = examples.shape[1], work.block
    best, feature, threshold = f32(np.inf), 0, 255
    for _ in range(blocks):
        first = min(_random(state, -(-width // _BLOCK)) * _BLOCK, width - _BLOCK)
        for row in range(count):
            values = load(examples, item(work.members, row) * width + first, _BLOCK)
            store(block, row * _BLOCK, values)
        for _ in range(2):
            rows = (
                _random(state, positives),
                _random(state, positives),
                positives + _random(state, count - positives),
                positives + _random(state, count - positives),
            )
            limits = (
                load(block, rows[0] * _BLOCK, _BLOCK),
                load(block, rows[1] * _BLOCK, _BLOCK),
                load(block, rows[2] * _BLOCK, _BLOCK),
                load(block, rows[3] * _BLOCK, _BLOCK),
            )
            _count_above(block, 0, positives, limits, work.counts, 0)
            _count_above(block, positives, count, limits, work.counts, 4 * _BLOCK)
            for k in range(4):
                yes = convert(load(work.counts, k * _BLOCK, _BLOCK), f32)
                no = convert(load(work.counts, (4 + k) * _BLOCK, _BLOCK), f32)
                mixed = simd.sqrt((yes + 1) * (no + 1))
                mixed += simd.sqrt((positives + 1 - yes) * (count - positives + 1 - no))
                least = simd.smallest(mixed)
                if least < best:
                    lane = simd.lowest_bit(simd.bits(mixed == least))
                    best, feature = least, first + lane
                    threshold = item(block, rows[k] * _BLOCK + lane)
    return feature, threshold


@inline
def _draw(weights: In[f64], drawn: Out[i32], state: Out[u64]) -> None:
    """Systematic sampling: one draw at each of evenly spaced points along the summed weights."""
    row, reached, offset = 0, weights[0], _random(state, 1 << 20) / (1 << 20)
    for i in range(len(drawn)):
        while reached < (i + offset) / len(drawn) and row + 1 < len(weights):
            row += 1
            reached += item(weights, row)
        drawn[i] = row


@kernel
def _grow(
    examples: In2[u8],
    rows: In[i32],
    positives: int,
    weights: In[f64],
    blocks: int,
    rate: float,
    state: Out[u64],
    work: _Work,
    features: Out[i32],
    thresholds: Out[u8],
    leaves: Out[i8],
    votes: Out[f64],
) -> None:
    """The examples that count are `rows`, of which the first are the positives."""
    size, depth = len(leaves), simd.lowest_bit(len(leaves))
    _draw(weights, work.drawn, state)
    for i in range(len(work.nodes)):
        work.nodes[i] = 1
    for node in range(1, size):
        count = yes = 0
        for i in range(len(work.drawn)):
            put(work.members, count, item(rows, item(work.drawn, i)))
            here = item(work.nodes, i) == node
            count, yes = count + here, yes + (here and item(work.drawn, i) < positives)
        feature, threshold = 0, 255
        if 0 < yes < count:
            feature, threshold = _split(examples, work, yes, count, blocks, state)
        features[node], thresholds[node] = feature, threshold
        for i in range(len(work.drawn)):
            if item(work.nodes, i) == node:
                start = item(rows, item(work.drawn, i)) * examples.shape[1]
                put(work.nodes, i, 2 * node + (item(examples, start + feature) > threshold))
    for i in range(2 * size):
        work.mass[i] = 1 / len(work.drawn)
    for row in range(len(rows)):
        put(votes, row, _leaf(examples, item(rows, row), features, thresholds, depth))
    for row in range(len(rows)):
        work.mass[2 * int(item(votes, row)) + (row < positives)] += item(weights, row)
    for leaf in range(size):
        vote = rate * np.log(work.mass[2 * leaf + 1] / work.mass[2 * leaf]) / 2
        leaves[leaf] = min(max(np.rint(vote * UNIT), -LARGEST_LEAF), LARGEST_LEAF)
    for row in range(len(rows)):
        put(votes, row, item(leaves, int(item(votes, row))) / UNIT)


@kernel
def _draw_and_split(
    examples: In2[u8], positives: int, weights: In[f64], blocks: int, state: Out[u64], work: _Work
) -> int:
    """256 times the feature, plus its threshold."""
    _draw(weights, work.members, state)
    yes = 0
    for i in range(len(work.members)):
        yes += item(work.members, i) < positives
    yes = min(max(yes, 1), len(work.members) - 1)
    feature, threshold = _split(examples, work, yes, len(work.members), blocks, state)
    return 256 * feature + threshold


def _work(sample: int, leaves: int) -> _Work:
    drawn, nodes, members = np.empty((3, sample), i32)
    block, counts = np.empty(sample * _BLOCK, u8), np.empty(8 * _BLOCK, u16)
    return _Work(drawn, nodes, members, block, counts, np.empty(2 * leaves))


def best_split(
    examples: np.ndarray,
    positives: int,
    weights: np.ndarray,
    *,
    rng: np.random.Generator,
    tried: int,
    sample: int = 1024,
) -> tuple[int, int]:
    """One node's feature and threshold, for a learner that grows trees of its own.

    The first rows are the `positives`; the other arguments are those of `fit_trees_among`.
    """
    state, blocks = rng.integers(2**63, size=1, dtype=u64), -(-tried // _BLOCK)
    shares = weights / weights.sum()
    return divmod(
        _draw_and_split(examples, positives, shares, blocks, state, _work(sample, 2)), 256
    )


def fit_trees_among(
    examples: np.ndarray,
    positives: np.ndarray,
    negatives: np.ndarray,
    count: int,
    *,
    rng: np.random.Generator,
    depth: int = 2,
    rate: float = 0.5,
    tried: int = 256,
    sample: int = 1024,
    teams: int = 1,
) -> Trees:
    """Boost `count` trees that score some rows of (N, 64 or more) bytes above some others.

    Args:
        rate: the share of its best value that a leaf takes.
        tried: how many features each node tries.
        sample: how many examples each tree is grown on, at most 65,535.
        teams: the trees are boosted in this many separate teams, side by side.
    """
    rows, size = np.concatenate([positives, negatives]).astype(i32), 2**depth
    blocks = -(-tried // _BLOCK)

    def grow_team(state: np.ndarray) -> list[tuple[np.ndarray, ...]]:
        work, votes = _work(sample, size), np.empty(len(rows))

        def fit(weights: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
            tree = np.zeros(size, i32), np.zeros(size, u8), np.zeros(size, i8)
            _grow(examples, rows, len(positives), weights, blocks, rate, state, work, *tree, votes)
            return tree, votes

        rounds = boost(fit, np.arange(len(rows)) < len(positives))
        return [tree for tree, _ in islice(rounds, count // teams)]

    grown = parallel_map(grow_team, rng.integers(2**63, size=(teams, 1), dtype=u64))
    return Trees(*map(np.stack, zip(*(tree for team in grown for tree in team), strict=True)))


def fit_trees(positives: np.ndarray, negatives: np.ndarray, count: int, **options: Any) -> Trees:
    """`fit_trees_among` for two arrays of examples, of any shape."""
    width, first = int(np.prod(positives.shape[1:])), len(positives)
    examples = np.zeros((first + len(negatives), max(width, _BLOCK)), u8)
    examples[:first, :width] = positives.reshape(-1, width)
    examples[first:, :width] = negatives.reshape(-1, width)
    rows = np.arange(len(examples))
    trees = fit_trees_among(examples, rows[:first], rows[first:], count, **options)
    # Padding never splits anything, but may be named by a node that no split would help.
    trees.thresholds[trees.features >= width], trees.features[trees.features >= width] = 255, 0
    return trees
