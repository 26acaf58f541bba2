"""A vocabulary of byte vectors: k-means in two levels (Nister and Stewenius 2006).

All arithmetic is in integers, so a vector has the same words on every machine.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, i16, i32, i64, inline, kernel, u8, u32
from eyespot._native.simd import item, load, put, store
from eyespot._native.threads import parallel_map
from eyespot.ops.byte_products import BLOCK, pack, products, widen
from eyespot.storage import Stored, require, require_array

MOST_WORDS = 1 << 16

_LENGTH = 64
_WIDEST = 512
_MOST_BRANCHES_FOLLOWED = 4
_SLOT_BITS = 11
_UNUSED = (1 << 23) - 1
_SAMPLES_PER_WORD = 40
_ROUNDS = 6
_CHUNK = 8192


class _Tree(NamedTuple):
    """Centres in blocks. Group 0 holds the branches, and group `b + 1` the words of branch `b`."""

    packed: In[i16]
    norms: In[i32]
    ids: In[i32]
    first_blocks: In[i64]


class _Work(NamedTuple):
    pairs: Out[i32]
    keys: Out[u32]
    ids: Out[i32]
    branches: Out[i32]


@dataclass(frozen=True, eq=False)
class Vocabulary(Stored, kind="vocabulary"):
    """Typical vectors of 64 bytes, called words, grouped in branches.

    Attributes:
        branches: (B, 64) the centre of each branch.
        words: (K, 64), branch after branch.
        counts: (B,) the words in each branch.
    """

    branches: np.ndarray
    words: np.ndarray
    counts: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.branches, "the branches", u8, (None, _LENGTH))
        require_array(self.counts, "the word counts", i64, (len(self.branches),), below=_WIDEST + 1)
        require_array(self.words, "the words", u8, (int(self.counts.sum()), _LENGTH))
        require(0 < len(self.counts) <= _WIDEST and self.counts.all(), "a branch has no words")
        require(len(self) <= MOST_WORDS, "there are too many words")

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def learn(cls, vectors: np.ndarray, size: int, seed: int = 0) -> Self:
        """About `size` words; fewer if the vectors are too few to support them."""
        random = np.random.default_rng(seed)
        size = min(size, MOST_WORDS - _WIDEST)
        sample = vectors[
            random.choice(len(vectors), min(len(vectors), size * _SAMPLES_PER_WORD), False)
        ]
        count = min(math.isqrt(size), math.ceil(size / 48))
        branches = _k_means(sample[: 8 * count * _SAMPLES_PER_WORD], count)
        owners = cls._flat(branches).nearest(sample)[:, 0]
        used = np.unique(owners)

        def split(branch: int) -> np.ndarray:
            members = sample[owners == branch]
            return _k_means(members, min(math.ceil(size * len(members) / len(sample)), _WIDEST))

        words = parallel_map(split, used)
        return cls(branches[used], np.concatenate(words), np.array([len(w) for w in words], i64))

    @classmethod
    def _flat(cls, words: np.ndarray) -> Self:
        return cls(words[:1], words, np.array([len(words)], i64))

    def nearest(self, vectors: np.ndarray, count: int = 1, *, branches: int = 1) -> np.ndarray:
        """(N, count) each vector's nearest words in its nearest `branches`, padded with -1."""
        if vectors.shape[1:] != (_LENGTH,) or not 0 < branches <= _MOST_BRANCHES_FOLLOWED:
            raise ValueError(f"cannot follow {branches} branches for vectors of {vectors.shape}")
        words, tree = np.empty((len(vectors), count), i32), self._tree
        slots = 1 << _SLOT_BITS

        def assign(start: int) -> None:
            pairs, ids, followed = (np.empty(n, i32) for n in (_LENGTH // 2, slots, branches))
            work = _Work(pairs, np.empty(slots, u32), ids, followed)
            _nearest(tree, vectors[start : start + _CHUNK], work, words[start : start + _CHUNK])

        parallel_map(assign, range(0, len(vectors), _CHUNK))
        return words

    @cached_property
    def _tree(self) -> _Tree:
        counts = np.r_[len(self.branches), self.counts]
        first_blocks = np.r_[0, np.cumsum(-(-counts // BLOCK))]
        skipped = first_blocks[:-1] * BLOCK - (counts.cumsum() - counts)
        slots = np.arange(counts.sum()) + skipped.repeat(counts)
        centres = np.zeros((first_blocks[-1] * BLOCK, _LENGTH), i32)
        centres[slots] = np.concatenate([self.branches, self.words])
        ids = np.full(len(centres), -1, i32)
        ids[slots] = np.r_[: len(self.branches), : len(self)]
        # Without the vector's own square, a distance may be negative; the offset mends that.
        norms = np.where(ids < 0, _UNUSED, (centres * centres).sum(1) + _LENGTH * 255 * 255)
        return _Tree(pack(centres), norms.astype(i32), ids, first_blocks)


def _k_means(vectors: np.ndarray, count: int) -> np.ndarray:
    """Lloyd's rounds, starting from the first vectors. Centres that lose all members go."""
    centres = vectors[:count]
    for _ in range(_ROUNDS):
        owners = Vocabulary._flat(centres).nearest(vectors)
        sums, members = np.zeros(centres.shape, i32), np.bincount(owners[:, 0], None, len(centres))
        _add_up(vectors, owners.ravel(), sums)
        centres = np.rint(sums[members > 0] / members[members > 0, None]).astype(u8)
    return centres


@kernel
def _add_up(vectors: In2[u8], owners: In[i32], sums: Out2[i32]) -> None:
    for row in range(len(vectors)):
        at = _LENGTH * item(owners, row)
        vector = simd.convert(load(vectors, _LENGTH * row, _LENGTH), i32)
        store(sums, at, load(sums, at, _LENGTH) + vector)


@inline
def _measure(tree: _Tree, group: int, work: _Work, filled: int) -> int:
    """Append a key for each centre of a group: its distance, with its slot in the low bits."""
    for block in range(tree.first_blocks[group], tree.first_blocks[group + 1]):
        norms = load(tree.norms, block * BLOCK, BLOCK)
        distances = simd.reinterpret(norms - products(work.pairs, tree.packed, block) * 2, u32)
        store(work.keys, filled, (distances >> 2 << _SLOT_BITS) | (simd.iota(u32, BLOCK) + filled))
        store(work.ids, filled, load(tree.ids, block * BLOCK, BLOCK))
        filled += BLOCK
    return filled


@inline
def _pick(work: _Work, filled: int, chosen: Out[i32]) -> None:
    """The ids of the smallest keys. Keys already taken wrap round to become the largest."""
    floor = 0
    for rank in range(len(chosen)):
        least = load(work.keys, 0, 16) - floor
        for at in range(16, filled, 16):
            least = simd.minimum(least, load(work.keys, at, 16) - floor)
        floor += simd.smallest(least) + 1
        slot = (floor - 1) & ((1 << _SLOT_BITS) - 1)
        put(chosen, rank, item(work.ids, slot) if rank < filled else -1)


@kernel
def _nearest(tree: _Tree, vectors: In2[u8], work: _Work, words: Out2[i32]) -> None:
    for row in range(len(vectors)):
        widen(vectors, row, work.pairs)
        if len(tree.first_blocks) == 3:
            filled = _measure(tree, 1, work, 0)
        else:
            _pick(work, _measure(tree, 0, work, 0), work.branches)
            filled = 0
            for branch in work.branches:
                if branch >= 0:
                    filled = _measure(tree, branch + 1, work, filled)
        _pick(work, filled, words[row])
