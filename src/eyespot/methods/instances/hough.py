"""From near neighbours to guesses: the ratio test, then votes for a view and its pose."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eyespot._native.jit import i64
from eyespot.features.codes import UNIT
from eyespot.methods.instances.catalogue import Catalogue
from eyespot.methods.instances.index import NearestCodes

FEWEST_VOTES = 3

# Chosen on made-up photos of the references of the DVD covers.
_RATIO = 0.9
"""Lowe's ratio test, against the farthest of a feature's neighbours."""
_FARTHEST = 0.75
"""The largest distance that this neighbour is taken to have."""
_TWIN = 0.15
"""And the least, so that copies of one feature all pass."""
_CROWDED = 0.65
"""It also counts as at least this share of the median over all features."""
_ANGLE_BINS = 12
_BINS_ACROSS_OBJECT = 4
_PLACE_BITS = 12


class HoughVotes(NamedTuple):
    """Pairs of a scene's feature and a catalogue's, with the view and weight of each."""

    scene_rows: np.ndarray
    rows: np.ndarray
    views: np.ndarray
    weights: np.ndarray

    def pick(self, which: np.ndarray) -> "HoughVotes":
        return HoughVotes(*(column[which] for column in self))


def cast_votes(neighbours: NearestCodes, catalogue: Catalogue) -> HoughVotes:
    """Keep the neighbours that are clearly nearer than the last one.

    Lowe compares the first with the second, which fails when two views show the same detail.
    """
    distances = np.sqrt(neighbours.distances) / UNIT
    last = np.minimum(distances[:, -1:], _FARTHEST)
    if len(last):
        # With many copies of a detail, even the last neighbour is one of them.
        last = np.maximum(last, max(_CROWDED * np.sort(last[:, 0])[len(last) // 2], _TWIN))
    scene_rows, ranks = np.nonzero(distances < _RATIO * last)
    rows = neighbours.rows[scene_rows, ranks]
    margins = last[scene_rows, 0] - distances[scene_rows, ranks]
    return HoughVotes(scene_rows, rows, catalogue.owners[rows], margins)


def strongest_bins(
    votes: HoughVotes, keypoints: np.ndarray, catalogue: Catalogue
) -> Iterator[np.ndarray]:
    """The rows of the votes in each bin that has enough of them, the heaviest bin first."""
    counts = np.bincount(votes.views, minlength=len(catalogue))
    rows = np.flatnonzero(counts[votes.views] >= FEWEST_VOTES)
    if not len(rows):
        return
    keys = _bin_keys(votes.pick(rows), keypoints, catalogue).ravel()
    order = np.argsort(keys)
    voters, keys = rows[order // 16], keys[order]
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
    weights = np.add.reduceat(np.rint(votes.weights * 1024).astype(i64)[voters], starts[:-1])
    full = np.flatnonzero(starts[1:] - starts[:-1] >= FEWEST_VOTES)
    for n in full[np.argsort(-weights[full], kind="stable")].tolist():
        yield voters[starts[n] : starts[n + 1]]


def _bin_keys(votes: HoughVotes, keypoints: np.ndarray, catalogue: Catalogue) -> np.ndarray:
    """(N, 16) each vote's two nearest bins in x, y, scale and angle, as one number each."""
    x, y, sigma, angle = keypoints[votes.scene_rows].T
    known, sizes = catalogue.keypoints[votes.rows].T, catalogue.sizes[votes.views].T
    scale, turn = sigma / known[2], angle - known[3]
    dx, dy = (sizes / 2 - known[:2]) * scale
    centre = np.array(
        [x + dx * np.cos(turn) - dy * np.sin(turn), y + dx * np.sin(turn) + dy * np.cos(turn)]
    )
    # A bin's side follows the middle of its scale bin, so all its voters share one grid.
    octaves = np.floor(np.log2(scale * sizes.max(0))).clip(0, 30) + np.arange(2)[:, None]
    places = np.floor(centre[:, None] * _BINS_ACROSS_OBJECT / 2**octaves).astype(i64)
    sides = np.arange(2)[:, None, None]
    columns, rows = ((place + sides) & ((1 << _PLACE_BITS) - 1) for place in places)
    angles = (np.floor(turn * _ANGLE_BINS / (2 * np.pi)).astype(i64) + sides[:, 0]) % _ANGLE_BINS
    rest = (votes.views.astype(i64) << 10 | angles << 6)[:, None] | octaves.astype(i64)
    keys = rest[:, None, None] << 2 * _PLACE_BITS | rows[:, None] << _PLACE_BITS | columns
    return keys.reshape(16, -1).T
