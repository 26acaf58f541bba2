"""Patches that vote for an object's place, as a scorer on the window machine."""

import math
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

_FLOOR = -1.0
"""The lowest score reported: the SVM's margin."""
_SHOWN_VOTERS = 8
_LANES = 16
_BAND = 64
"""The rows of patches that vote at a time, so that their scores stay in the cache."""
_LONGEST_WINDOW = 128

FIRST_PATCH = PADDING - PATCH // 2
"""The row and column of a map where the patch around the picture's first cell starts."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Votes(Scorer, kind="votes"):
    """Each patch adds its word's votes to the windows that hold it. No patch votes against.

    Attributes:
        votes: (words, rows - 2, columns - 2) for each place of the word in the window.
        usual_scale, upscale_penalty: as in `LinearScorer`.
    """

    codebook: Codebook
    votes: np.ndarray
    bias: float
    usual_scale: float = 1.0
    upscale_penalty: float = 0.0

    def __post_init__(self) -> None:
        require(isinstance(self.codebook, Codebook), "the codebook is missing")
        sides = self.window.rows - PATCH + 1, self.window.columns - PATCH + 1
        require(
            0 < min(sides) <= max(sides) <= _LONGEST_WINDOW, "the window has an impossible size"
        )
        require_array(self.votes, "the votes", f32, (len(self.codebook), *sides))
        possible = self.usual_scale >= 1 and 0 <= self.upscale_penalty < math.inf
        require(possible, "the penalty is impossible")

    def check(self, features: Features) -> None:
        require_part_cells(features)

    @cached_property
    def _stamps(self) -> np.ndarray:
        """The votes as seen from the patch, in whole vectors."""
        return np.pad(
            self.votes[:, ::-1, ::-1], ((0, 0), (0, 0), (0, -self.votes.shape[2] % _LANES))
        )

    def tally(self, cells: np.ndarray, scale: float = 1) -> tuple[np.ndarray, np.ndarray]:
        """The words of a level's patches, and the score of every window that holds one."""
        rows, columns = (side - 2 * PADDING for side in cells.shape[:2])
        words = self.codebook.words(cells, (FIRST_PATCH, FIRST_PATCH), (columns, rows))
        _, height, width = self._stamps.shape
        bias = self.bias - self.upscale_penalty * math.log2(max(scale / self.usual_scale, 1))
        scores = np.full((rows + height - 1, columns + width - 1), bias, f32)
        _cast(words, self._stamps, scores)
        return words, scores[:, : columns + self.votes.shape[2] - 1]

    def scan(self, pyramid: Pyramid, index: int) -> Hits | None:
        """A hit's payload is the place in its window of each of its strongest voters."""
        if is_blank(pyramid[index]):
            return None
        words, scores = self.tally(pyramid[index], pyramid.scale(index))
        y, x = peaks(scores, _FLOOR)
        if not len(x):
            return None
        # A window's score lies at the place of its last patch.
        tops, lefts = y - self.votes.shape[1] + 1, x - self.votes.shape[2] + 1
        voters = np.zeros((len(x), _SHOWN_VOTERS), i64)
        _strongest(words, self.votes, tops, lefts, np.empty(_SHOWN_VOTERS, f32), voters)
        levels = np.full(len(x), index)
        return Hits(levels, tops + FIRST_PATCH, lefts + FIRST_PATCH, scores[y, x], voters)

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
    for band in range(0, len(words), _BAND):
        for x in range(words.shape[1]):
            for y in range(band, min(band + _BAND, len(words))):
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
    """For each window, the places of its strongest votes; `kept` holds those votes, sorted."""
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
