"""A `PoseTree` whose parts and springs are each learned apart, from their own statistics."""

from collections.abc import Sequence

import numpy as np

from eyespot._native.threads import serial_libraries
from eyespot.methods.pose.bodies import Body, Figure
from eyespot.methods.pose.pose_tree import FLOOR, PoseTree
from eyespot.methods.pose.skeleton import extents
from eyespot.parts.cells import cut
from eyespot.parts.templates import whitened_templates
from eyespot.scanning.scorer import Window

# These were set by trial on PARSE.
_LOOKS = 0.05
"""Overlapping parts count the same pixels again, so their evidence is weighed down."""
_LEAST_VARIANCE = 1.0
"""Of a part around its anchor, in squared cells."""
_LEAST_SPAN = 6
"""Of a figure along each axis, in cells: one filter."""
_PSEUDOCOUNT = 0.1
"""Keeps types that were never seen together possible."""
_GAIN = 0.15
"""Brings the scores to the range that joint learning gives."""


def learn_apart(
    figures: Sequence[Figure],
    background: np.ndarray,
    body: Body,
    types: int,
    rng: np.random.Generator,
) -> PoseTree:
    """Types from the direction to the parent, a template for each, and springs from their spread.

    `background` is (N, side, side, 32).
    """
    points, side = np.stack([figure.points for figure in figures]), background.shape[1]
    # The root has no parent, so its type comes from the direction to its first child.
    offsets = points - points[:, np.r_[1, body.parents]]
    kinds = np.stack([_cluster(each, types, rng) for each in offsets.swapaxes(0, 1)], 1)
    members = kinds[..., None] == np.arange(types)
    counts = members.sum(0)
    sums = np.zeros((*counts.shape, *background.shape[1:]), np.float32)
    for figure, own in zip(figures, kinds, strict=True):
        parts = np.flatnonzero(own >= 0)
        sums[parts, own[parts]] += cut(
            figure.cells, _corners(figure.points[parts], side), side, side
        )
    means = (sums + background.mean(0)) / (counts + 1)[..., None, None, None]
    filters, biases = whitened_templates(means, background)
    together = (
        np.einsum("npa,npb->pab", members[:, body.parents] * 1.0, members[:, 1:]) + _PSEUDOCOUNT
    )
    affinity = np.log(together / together.sum(2, keepdims=True)) + _LOOKS * biases[1:, None]
    affinity[0] += (np.log((counts[0] + _PSEUDOCOUNT) / len(figures)) + _LOOKS * biases[0])[:, None]
    usual = np.median(np.sqrt(extents(points[:, body.joints]).clip(_LEAST_SPAN).prod(1)))
    # Figures are later set to score 1; plain background then scores this much less.
    lead = np.einsum("ptyxc,pt->", filters * (means - background.mean(0)), counts / len(figures))
    return PoseTree(
        floor=min(FLOOR, float(1 - lead * _LOOKS * _GAIN)),
        window=Window.fitting(1, float(usual), 0),
        parents=body.parents,
        joints=body.joints,
        filters=filters * np.float32(_LOOKS * _GAIN),
        springs=_springs(offsets[:, 1:], members[:, 1:]),
        affinity=(affinity * _GAIN).astype(np.float32),
    )


def _corners(points: np.ndarray, side: int) -> np.ndarray:
    return np.rint(points - side / 2).astype(int)


def _cluster(offsets: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A type for each of (N, 2) offsets; -1 where one is unknown."""
    from sklearn.cluster import KMeans

    known, kinds = np.isfinite(offsets).all(1), np.full(len(offsets), -1)
    if count := min(count, len(np.unique(offsets[known], axis=0))):
        with serial_libraries():
            means = KMeans(count, n_init=3, random_state=int(rng.integers(2**31)))
            kinds[known] = means.fit_predict(offsets[known])
    return kinds


def _springs(offsets: np.ndarray, members: np.ndarray) -> np.ndarray:
    """A Gaussian for each type, from (N, links, 2) offsets and (N, links, types) membership."""
    shares, offsets = members / members.sum(0).clip(1), np.nan_to_num(offsets)
    mean, squares = (np.einsum("npt,npi->pti", shares, offsets**power) for power in (1, 2))
    anchor, stiffness = np.rint(mean), 0.5 / (squares - mean**2 + _LEAST_VARIANCE)
    costs = np.stack([stiffness, 2 * stiffness * (anchor - mean)], -1).reshape(*mean.shape[:2], 4)
    return np.concatenate([costs * _GAIN, anchor], -1).astype(np.float32)
