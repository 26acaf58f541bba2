"""Patches that vote for an object's place, as a scorer on the window machine."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, In3, Out, Out2, f32, i64, kernel, u8
from eyespot._native.simd import load, store
from eyespot.detections import Detections
from eyespot.features.base import Features
from eyespot.ops.correlate_bytes import (
    DEPTH,
    TILE,
    TILE_COLUMNS,
    TILE_ROWS,
    Bank,
    make_bank,
    tile_scores,
)
from eyespot.ops.peaks import peaks
from eyespot.parts.cells import PADDING, cut, require_part_cells
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Hits, Scorer
from eyespot.storage import Stored, require, require_array

PATCH, MOST_WORDS = 3, 256
"""A patch is this many cells square."""

_FLOOR, _SHOWN_VOTERS, _LANES = -1.0, 8, 16
_LONGEST_WINDOW = 128


@dataclass(frozen=True, eq=False)
class Codebook(Stored, kind="patch-codebook"):
    """(words, 3, 3, 32) typical patches."""

    patches: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.patches, "the codebook", f32, (None, PATCH, PATCH, DEPTH), below=128)
        require(0 < len(self.patches) <= MOST_WORDS, f"a codebook has over {MOST_WORDS} words")

    @cached_property
    def _nearness(self) -> tuple[Bank, np.ndarray]:
        """The nearest word has the greatest product with a patch, less half its own square."""
        mean = self.patches.mean(0)
        bank = make_bank(list(self.patches - mean))
        rounded = np.rint((self.patches - mean) / bank.units[:, None, None, None])
        return bank, -(rounded * (self.patches + mean) / 2).sum((1, 2, 3)) * bank.units

    def words(
        self, cells: np.ndarray, corner: tuple[int, int], size: tuple[int, int]
    ) -> np.ndarray:
        """The nearest word to each patch in a rectangle of places; a tile's room lies beyond it."""
        words = np.empty((size[1] + TILE_ROWS, size[0] + TILE_COLUMNS), u8)
        _nearest(cells, *self._nearness, *corner, words)
        return words[: size[1], : size[0]].copy()

    def words_in(self, windows: np.ndarray) -> np.ndarray:
        """(N, rows - 2, columns - 2) for (N, rows, columns, 32) cells."""
        count, rows, columns = windows.shape[:3]
        stacked = np.pad(
            windows.reshape(-1, columns, DEPTH), ((0, 2 * TILE_ROWS), (0, TILE_COLUMNS), (0, 0))
        )
        words = self.words(stacked, (0, 0), (columns - PATCH + 1, count * rows))
        return words.reshape(count, rows, -1)[:, : rows - PATCH + 1]


@dataclass(frozen=True, eq=False, kw_only=True)
class Votes(Scorer, kind="votes"):
    """Each patch adds its word's votes to the windows that hold it. No patch votes against.

    Attributes:
        votes: (words, rows - 2, columns - 2) for each place of the word in the window.
    """

    codebook: Codebook
    votes: np.ndarray
    bias: float

    def __post_init__(self) -> None:
        require(isinstance(self.codebook, Codebook), "the codebook is missing")
        sides = self.window.rows - PATCH + 1, self.window.columns - PATCH + 1
        require(
            0 < min(sides) <= max(sides) <= _LONGEST_WINDOW, "the window has an impossible size"
        )
        require_array(self.votes, "the votes", f32, (len(self.codebook.patches), *sides))

    def check(self, features: Features) -> None:
        require_part_cells(features)

    @cached_property
    def _stamps(self) -> np.ndarray:
        """The votes as seen from the patch, in whole vectors."""
        return np.pad(
            self.votes[:, ::-1, ::-1], ((0, 0), (0, 0), (0, -self.votes.shape[2] % _LANES))
        )

    def tally(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The words of a level's patches, and the score of every window that holds one."""
        first, (rows, columns) = PADDING - PATCH // 2, np.subtract(cells.shape[:2], 2 * PADDING)
        words = self.codebook.words(cells, (first, first), (columns, rows))
        _, height, width = self._stamps.shape
        scores = np.full((rows + height - 1, columns + width - 1), self.bias, f32)
        _cast(words, self._stamps, scores)
        return words, scores[:, : columns + self.votes.shape[2] - 1]

    def scan(self, pyramid: Pyramid, index: int) -> Hits | None:
        """A hit's payload is the place in its window of each of its strongest voters."""
        words, scores = self.tally(pyramid[index])
        y, x = peaks(scores, _FLOOR)
        if not len(x):
            return None
        _, height, width = self.votes.shape
        voters = np.zeros((len(x), _SHOWN_VOTERS), np.int64)
        _strongest(
            words, self.votes, y - height + 1, x - width + 1, np.empty(_SHOWN_VOTERS, f32), voters
        )
        first = PADDING - PATCH // 2 + 1
        return Hits(
            np.full(len(x), index), y + first - height, x + first - width, scores[y, x], voters
        )

    def locate(self, pyramid: Pyramid, hits: Hits) -> Detections:
        assert hits.payload is not None
        y, x = np.divmod(hits.payload, self.votes.shape[2])
        corners = np.stack([x + hits.column[:, None], y + hits.row[:, None]], -1)
        parts = pyramid.to_pixels(hits.level, corners[:, :, None] + np.array([[0], [PATCH]]))
        return super().locate(pyramid, hits).replace(parts=parts.reshape(len(hits), -1, 4))

    def describe(self, pyramid: Pyramid, hits: Hits) -> np.ndarray:
        places = zip(hits.level.tolist(), np.column_stack([hits.column, hits.row]), strict=True)
        return np.stack(
            [cut(pyramid[i], at, self.window.columns, self.window.rows) for i, at in places]
        )


@kernel
def _nearest(
    cells: In3[u8], bank: Bank, offsets: In[f32], left: int, top: int, words: Out2[u8]
) -> None:
    for y in range(0, len(words) - TILE_ROWS, TILE_ROWS):
        for x in range(0, words.shape[1] - TILE_COLUMNS, TILE_COLUMNS):
            best, winner = simd.splat(f32(-np.inf), TILE), simd.splat(f32(0), TILE)
            for word in range(len(offsets)):
                nearness = tile_scores(cells, bank, word, left + x, top + y) + simd.item(
                    offsets, word
                )
                winner = simd.where(nearness > best, f32(word), winner)
                best = simd.maximum(nearness, best)
            for lane in range(TILE):
                words[y + lane // TILE_COLUMNS, x + lane % TILE_COLUMNS] = simd.lane(winner, lane)


@kernel
def _cast(words: In2[u8], stamps: In3[f32], scores: Out2[f32]) -> None:
    _, height, width = stamps.shape
    # Going down the columns, each load finds the same vector that was last stored there.
    for band in range(0, len(words), 64):
        for x in range(words.shape[1]):
            for y in range(band, min(band + 64, len(words))):
                stamp = words[y, x] * height * width
                for row in range(height):
                    for column in range(0, width, _LANES):
                        at = (y + row) * scores.shape[1] + x + column
                        votes = load(stamps, stamp + row * width + column, _LANES)
                        store(scores, at, load(scores, at, _LANES) + votes)


@kernel
def _strongest(
    words: In2[u8],
    votes: In3[f32],
    tops: In[i64],
    lefts: In[i64],
    kept: Out[f32],
    voters: Out2[i64],
) -> None:
    _, height, width = votes.shape
    for n in range(len(voters)):
        for rank in range(len(kept)):
            kept[rank] = -1
        for y in range(max(-tops[n], 0), min(height, len(words) - tops[n])):
            for x in range(max(-lefts[n], 0), min(width, words.shape[1] - lefts[n])):
                vote, rank = votes[words[tops[n] + y, lefts[n] + x], y, x], len(kept) - 1
                if vote > kept[rank]:
                    while rank and vote > kept[rank - 1]:
                        kept[rank], voters[n, rank] = kept[rank - 1], voters[n, rank - 1]
                        rank -= 1
                    kept[rank], voters[n, rank] = vote, y * width + x
