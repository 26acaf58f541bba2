"""Trying a guess: fit it, gather more matches by projecting the view, and compare edges."""

import math
from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, f32, f64, i64, inline, kernel, u8
from eyespot._native.simd import Vector, convert, item, load
from eyespot.features.codes import UNIT, squared_distance
from eyespot.learn.calibration import Calibration
from eyespot.methods.instances.catalogue import Catalogue
from eyespot.methods.instances.hough import FEWEST_VOTES, HoughVotes
from eyespot.methods.instances.scene import THUMBNAIL, Scene
from eyespot.methods.instances.transforms import Model, ransac

# Chosen on made-up photos of the references of the DVD covers.
_FEWEST_INLIERS = 5
_INLIERS_FOR_HOMOGRAPHY = 10
_ROUNDS = 4
"""Of gathering more matches by the fit, and fitting again."""
_REACH = 0.05
"""How far from its expected place a partner is looked for, over the object's extent."""
_TOLERANCE = 0.012
"""Likewise, the error of an inlier."""
_FARTHEST = int((0.55 * UNIT) ** 2)
"""The squared distance within which a partner's descriptor lies."""
_LONGEST_STRETCH = 5.0
_FULL_EDGE = 24.0
"""Stronger edges count no more than one of this strength."""


class Match(NamedTuple):
    """One view, found in a picture.

    Attributes:
        view: its row in the catalogue.
        matrix: the homography from its pixels to the picture's.
        rows, scene_rows: the features that agree with it, in the catalogue and in the scene.
        agreement: how well the edges agree; 1 is perfect and 0 is chance.
    """

    view: int
    matrix: np.ndarray
    rows: np.ndarray
    scene_rows: np.ndarray
    agreement: float

    @property
    def evidence(self) -> float:
        """The log of the odds that it is real."""
        return 1.5 * math.log(len(self.rows) / 10) + 16.0 * (self.agreement - 0.36)

    @property
    def confidence(self) -> float:
        return float(Calibration().confidence(np.array(self.evidence)))


def verify(
    votes: HoughVotes, scene: Scene, catalogue: Catalogue, least_visible: float
) -> Match | None:
    """The match that one bin's votes lead to, if they lead to any.

    The agreement is marked down if less than `least_visible` of the view lies in the picture.
    """
    view = int(votes.views[0])
    first, last = catalogue.starts[view : view + 2]
    known, codes = catalogue.keypoints[first:last], catalogue.codes[first:last]
    size = catalogue.sizes[view]
    source, target = catalogue.keypoints[votes.rows], scene.keypoints[votes.scene_rows]
    extent = float(size.max() * np.exp(np.log(target[:, 2] / source[:, 2]).mean()))
    tolerance = max(_TOLERANCE * extent, 2.0 / scene.space.zoom_x)
    matrix = _first_fit(source[:, :2], target[:, :2], size, _REACH * extent)
    if matrix is None:
        return None
    rows = scene_rows = np.empty(0, i64)
    for _ in range(_ROUNDS):
        partners = np.empty(len(known), i64)
        _gather(known, codes, matrix, _REACH * extent, scene.keypoints, scene.codes, partners)
        paired = np.flatnonzero(partners >= 0)
        if len(paired) < max(_FEWEST_INLIERS, len(rows) + 1):
            break
        points = known[paired, :2], scene.keypoints[partners[paired], :2]
        refined, inliers = _refit(*points, size, tolerance)
        if refined is None or inliers.sum() <= len(rows):
            break
        settled = inliers.sum() < 1.1 * len(rows)
        matrix, rows, scene_rows = refined, paired[inliers], partners[paired[inliers]]
        if settled:
            break
    scene_rows, distinct = np.unique(scene_rows, return_index=True)
    if len(scene_rows) < _FEWEST_INLIERS:
        return None
    agreement = _agreement(catalogue.thumbnails[view], scene.thumbnail(matrix, size), least_visible)
    return Match(view, matrix, rows[distinct] + first, scene_rows, agreement)


def _first_fit(
    source: np.ndarray, target: np.ndarray, size: np.ndarray, tolerance: float
) -> np.ndarray | None:
    """An affine fit, or a similarity where the votes lie too nearly in a line for one."""
    models: tuple[Model, ...] = ("affine", "similarity")
    for model in models:
        matrix, inliers = ransac(source, target, model, tolerance, trials=30)
        if matrix is not None and inliers.sum() >= FEWEST_VOTES and _plausible(matrix, size):
            return matrix
    return None


def _refit(
    source: np.ndarray, target: np.ndarray, size: np.ndarray, tolerance: float
) -> tuple[np.ndarray | None, np.ndarray]:
    """A homography where the support allows, and otherwise an affine map."""
    if len(source) >= _INLIERS_FOR_HOMOGRAPHY:
        matrix, inliers = ransac(source, target, "homography", tolerance, trials=60)
        enough = inliers.sum() >= _INLIERS_FOR_HOMOGRAPHY
        if matrix is not None and enough and _plausible(matrix, size):
            return matrix, inliers
    matrix, inliers = ransac(source, target, "affine", tolerance, trials=30)
    return matrix if matrix is not None and _plausible(matrix, size) else None, inliers


@inline
def _local_map(m: In2[f64], x: float, y: float) -> tuple:
    """Where a homography sends a point, and the four derivatives there."""
    inverse = 1.0 / (m[2, 0] * x + m[2, 1] * y + m[2, 2])
    u = (m[0, 0] * x + m[0, 1] * y + m[0, 2]) * inverse
    v = (m[1, 0] * x + m[1, 1] * y + m[1, 2]) * inverse
    ux, uy = (m[0, 0] - u * m[2, 0]) * inverse, (m[0, 1] - u * m[2, 1]) * inverse
    return u, v, ux, uy, (m[1, 0] - v * m[2, 0]) * inverse, (m[1, 1] - v * m[2, 1]) * inverse


@kernel
def _plausible(matrix: In2[f64], size: In[f32]) -> bool:
    """Whether a camera could see it so: no corner is mirrored, behind it or much stretched."""
    for corner in range(4):
        _, _, a, b, c, d = _local_map(matrix, size[0] * (corner & 1), size[1] * (corner >> 1))
        limit = _LONGEST_STRETCH + 1 / _LONGEST_STRETCH
        if not a * a + b * b + c * c + d * d < limit * (a * d - b * c):
            return False
    return True


@inline
def _first_below(keypoints: In2[f32], y: float) -> int:
    low, high = 0, len(keypoints)
    while low < high:
        middle = (low + high) >> 1
        above = item(keypoints, 4 * middle + 1) < y
        low, high = middle + 1 if above else low, high if above else middle
    return low


@kernel
def _gather(
    known: In2[f32],
    codes: In2[u8],
    matrix: In2[f64],
    reach: float,
    keypoints: In2[f32],
    scene_codes: In2[u8],
    partners: Out[i64],
) -> None:
    """For each known feature, the most alike of those at the place, size and angle foretold."""
    count = len(keypoints)
    for row in range(len(known)):
        u, v, a, b, c, d = _local_map(matrix, known[row, 0], known[row, 1])
        sigma = known[row, 2] * math.sqrt(abs(a * d - b * c))
        angle = known[row, 3] + math.atan2(c - b, a + d)
        low = _repeated(u - reach, v - reach, sigma / 1.6, -1.0)
        high = _repeated(u + reach, v + reach, sigma * 1.6, 7.0)
        best, partners[row] = _FARTHEST, -1
        for block in range(_first_below(keypoints, v - reach), count, 4):
            start = min(block, count - 4)
            four = load(keypoints, 4 * start, 16)
            if simd.lane(four, 1) > v + reach:
                break
            fits = simd.bits((four > low) & (four < high))
            fits &= fits >> 1 & fits >> 2 & 0x1111
            while fits:
                other = start + (simd.lowest_bit(fits) >> 2)
                fits &= fits - 1
                turns = (item(keypoints, 4 * other + 3) - angle) / (2 * math.pi)
                if abs(turns - np.rint(turns)) < 0.1:
                    distance = squared_distance(codes, row, scene_codes, other)
                    if distance < best:
                        best, partners[row] = distance, other


@inline
def _repeated(x: float, y: float, sigma: float, angle: float) -> Vector:
    """One keypoint four times over."""
    places = simd.interleave(simd.splat(f32(x), 4), simd.splat(f32(sigma), 4))
    return simd.interleave(
        places, simd.interleave(simd.splat(f32(y), 4), simd.splat(f32(angle), 4))
    )


@inline
def _slopes(thumbnail: In2[u8], at: int) -> tuple[Vector, Vector, Vector]:
    """Diagonal gradients, and where they are known."""
    a, b = load(thumbnail, at, 16), load(thumbnail, at + 1, 16)
    c, d = load(thumbnail, at + THUMBNAIL, 16), load(thumbnail, at + THUMBNAIL + 1, 16)
    inside = simd.minimum(simd.minimum(a, b), simd.minimum(c, d)) > 0
    return convert(d, f32) - convert(a, f32), convert(b, f32) - convert(c, f32), inside


@kernel
def _agreement(known: In2[u8], seen: In2[u8], least_visible: float) -> float:
    """The mean cosine between gradients, over the known edges that lie within the picture."""
    agreed = visible = whole = simd.splat(f32(0), 16)
    for y in range(1, THUMBNAIL - 2):
        for x in range(2, THUMBNAIL - 16, 15):
            kx, ky, on_object = _slopes(known, y * THUMBNAIL + x - 1)
            sx, sy, in_picture = _slopes(seen, y * THUMBNAIL + x - 1)
            strength = simd.sqrt(kx * kx + ky * ky)
            weight = simd.where(on_object, simd.minimum(strength, _FULL_EDGE), 0.0)
            whole += weight
            weight = simd.where(in_picture, weight, 0.0)
            visible += weight
            lengths = (strength + 1e-6) * simd.sqrt(sx * sx + sy * sy + 1.0)
            agreed += weight * (kx * sx + ky * sy) / lengths
    return simd.total(agreed) / max(simd.total(visible), least_visible * simd.total(whole), 1.0)
