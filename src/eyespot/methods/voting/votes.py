"""Patches that vote for an object's place, as a scorer on the window machine."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eyespot._native.jit import In, In2, In3, Out, Out2, f32, i64, kernel, u8
from eyespot._native.simd import load, store
from eyespot.detections import Detections
from eyespot.features.base import Features
from eyespot.methods.voting.codebook import PATCH, Codebook
from eyespot.ops.peaks import peaks
from eyespot.parts.cells import PADDING, cut, is_blank, require_part_cells
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Hits, Scorer
from eyespot.storage import require, require_array

_FLOOR, _SHOWN_VOTERS, _LANES = -1.0, 8, 16
_LONGEST_WINDOW = 128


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
        require_array(self.votes, "the votes", f32, (len(self.codebook), *sides))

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
        if is_blank(pyramid[index]):
            return None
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
