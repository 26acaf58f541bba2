"""A whole picture as counts of visual words, region by region.

The words are a learned vocabulary of dense SIFT, and the census patterns of fine texture at two
scales, which SIFT's cells average away.
"""

import math

import numpy as np

from eyespot._native.jit import f32, u16
from eyespot.features.codes import decode, encode
from eyespot.features.dense_sift import dense_sift, mirrored
from eyespot.learn.vocabulary import Vocabulary
from eyespot.methods.bag_of_words.census import MIRRORED, PATTERNS, count_patterns
from eyespot.ops.resize import resize, shrink

AREA = 56_000
"""The pixels to which every picture is brought."""

# These were chosen by cross-validation on the training pictures of `categories`.
_CENSUS_MARGINS = (0, 4)
_CENSUS_WEIGHT = 2.0
_CELL = 4
_WORDS_PER_CODE = 4

_LONGEST = 8.0


def sample_codes(grey: np.ndarray) -> np.ndarray:
    """(N, 64) all of a picture's dense SIFT codes, to learn words from."""
    return np.concatenate([_grid_codes(level)[0] for level in _levels(grey)])


def learn_words(codes: np.ndarray, size: int, seed: int) -> Vocabulary:
    """About `size` words, of which the second half are the mirror images of the first."""

    def both(centres: np.ndarray) -> np.ndarray:
        return np.concatenate([centres, encode(np.ascontiguousarray(mirrored(decode(centres))))])

    half = Vocabulary.learn(codes, size // 2, seed)
    return Vocabulary(both(half.branches), both(half.words), np.tile(half.counts, 2))


def count_words(grey: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(4, 4, words + 512) counts. A code counts for its few nearest words, as those are alike."""
    levels, size = _levels(grey), len(vocabulary)
    codes, regions = map(np.concatenate, zip(*map(_grid_codes, levels), strict=True))
    words = vocabulary.nearest(codes, min(_WORDS_PER_CODE, size // 8 + 1), branches=2)
    bins = (regions[:, None] * (size + 1) + 1 + words).ravel()
    counts = np.bincount(bins, minlength=16 * (size + 1)).reshape(4, 4, -1)[..., 1:]
    patterns = map(count_patterns, levels, _CENSUS_MARGINS)
    return np.concatenate([counts, *patterns], 2).astype(u16)


def pyramid(counts: np.ndarray, mirror: bool) -> np.ndarray:
    """Describe (N, 4, 4, words) counts by the whole picture, its quarters and its sixteenths.

    Each value is the root of a word's share, so products are Hellinger's kernel. With `mirror`,
    the picture is pooled with its mirror image, and the right half says nothing new.
    """
    size = counts.shape[3] - 2 * PATTERNS
    shares = counts.astype(f32)
    sift, *textures = np.split(shares, [size, size + PATTERNS], 3)
    for part, weight in ((sift, 1.0), *((each, _CENSUS_WEIGHT) for each in textures)):
        part *= weight / part.sum((1, 2, 3), keepdims=True)
    if mirror:
        images = np.r_[
            np.roll(np.arange(size), size // 2), size + MIRRORED, size + PATTERNS + MIRRORED
        ]
        shares = shares[:, :, :2] + shares[:, :, :1:-1].take(images, 3)
    quarters = shares[:, ::2] + shares[:, 1::2]
    quarters = quarters[:, :, ::2] + quarters[:, :, 1::2]
    whole = quarters.sum((1, 2))
    if mirror:
        whole = (whole + whole[:, images]) / 2
    levels = [level.reshape(len(counts), -1) for level in (whole, quarters, shares)]
    return np.sqrt(np.concatenate(levels, 1))


def pyramid_length(words: int, mirror: bool) -> int:
    return (words + 2 * PATTERNS) * (1 + 2 + 8 if mirror else 1 + 4 + 16)


def _levels(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The picture at `AREA` pixels and at half that size; a very long one is squeezed."""
    aspect = min(max(grey.shape[1] / grey.shape[0], 1 / _LONGEST), _LONGEST)
    width, height = round(math.sqrt(AREA * aspect)), round(math.sqrt(AREA / aspect))
    grey = (shrink if grey.size > 2 * AREA else resize)(grey, width, height)
    return grey, resize(grey, width // 2, height // 2)


def _grid_codes(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Dense SIFT codes, and the sixteenth of the picture in which each lies."""
    descriptors = dense_sift(grey, _CELL)
    rows, columns = ((np.arange(n) + 2) * 4 // (n + 3) for n in descriptors.shape[:2])
    return encode(descriptors.reshape(-1, 128)), (4 * rows[:, None] + columns).ravel()
