"""What is kept of each enrolled picture: its features, outline and thumbnail."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from eyespot._native.jit import f32, i64, u8
from eyespot.features.codes import CODE_BYTES
from eyespot.methods.instances.scene import THUMBNAIL, study
from eyespot.ops.boxes import corners_of
from eyespot.storage import Stored, require, require_array

VIEW_AREA = 200_000
"""The pixels to which a view is brought before its features are found."""

_OUTLINE_POINTS = 16
_COLUMNS = ("keypoints", "codes", "counts", "sizes", "outlines", "thumbnails")


@dataclass(frozen=True, eq=False)
class Catalogue(Stored, kind="catalogue"):
    """V views, with the features of all of them end to end.

    Attributes:
        keypoints: (N, 4) x, y, sigma and angle, in the pixels of the view.
        codes: (N, 64) their descriptors.
        counts: (V,) the features of each view.
        sizes: (V, 2) width and height.
        outlines: (V, 16, 2) points on the convex outline.
        thumbnails: (V, 64, 64), to check a match by its edges.
    """

    keypoints: np.ndarray
    codes: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray
    outlines: np.ndarray
    thumbnails: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.codes, "the codes", u8, (None, CODE_BYTES))
        require_array(self.keypoints, "the keypoints", f32, (len(self.codes), 4))
        require_array(self.counts, "the counts", i64, (None,), below=len(self.codes) + 1)
        require_array(self.sizes, "the sizes", f32, (len(self), 2))
        require_array(self.outlines, "the outlines", f32, (len(self), _OUTLINE_POINTS, 2))
        require_array(self.thumbnails, "the thumbnails", u8, (len(self), THUMBNAIL, THUMBNAIL))
        require(self.counts.sum() == len(self.codes), "the views do not add up to the features")
        require((self.sizes > 0).all() and (self.keypoints[:, 2] > 0).all(), "a size is zero")

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> np.ndarray:
        """(V + 1,) where each view's features begin, and where the last ends."""
        return np.r_[0, self.counts.cumsum()]

    @cached_property
    def owners(self) -> np.ndarray:
        """(N,) the view of each feature."""
        return np.arange(len(self), dtype=np.int32).repeat(self.counts)

    @classmethod
    def of_picture(cls, grey: np.ndarray, most: int, mask: np.ndarray | None = None) -> Self:
        """One view, with features for at most `most` blobs. A mask also crops it."""
        if mask is not None:
            rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
            box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            mask = mask[box]
            grey = np.where(mask, grey[box], u8(grey[box][mask].mean()))
        scene = study(grey, min(math.sqrt(VIEW_AREA / grey.size), 2.0), most, mask)
        size = np.array(grey.shape[::-1], f32)
        thumbnail = scene.thumbnail(np.eye(3), size)
        if mask is None:
            outline = view_corners(size).repeat(_OUTLINE_POINTS // 4, 0)
        else:
            outline = _extremes(mask)
            x, y = ((np.arange(THUMBNAIL) + 0.5) * size[:, None] / THUMBNAIL).astype(int)
            thumbnail *= mask[y[:, None], x]
        counts = np.array([len(scene.codes)], i64)
        return cls(scene.keypoints, scene.codes, counts, size[None], outline[None], thumbnail[None])

    @classmethod
    def join(cls, parts: Sequence["Catalogue"]) -> Self:
        """The views of one or more catalogues, in order."""
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS))

    def keep(self, views: np.ndarray) -> Self:
        """The views of a boolean mask."""
        features = views.repeat(self.counts)
        per_view = (getattr(self, name)[views] for name in _COLUMNS[2:])
        return type(self)(self.keypoints[features], self.codes[features], *per_view)


def view_corners(size: np.ndarray) -> np.ndarray:
    """(4, 2) the corners of a view of this width and height, clockwise from the top left."""
    return corners_of(np.array([[0, 0, *size]], f32))[0]


def _extremes(mask: np.ndarray) -> np.ndarray:
    """The farthest pixel corner of a mask in each of several directions."""
    rows = np.flatnonzero(mask.any(1))
    sides = mask[rows].argmax(1), mask.shape[1] - mask[rows, ::-1].argmax(1)
    points = np.concatenate([np.c_[x, y] for x in sides for y in (rows, rows + 1)])
    angles = np.arange(_OUTLINE_POINTS) * 2 * np.pi / _OUTLINE_POINTS
    reach = points[:, :1] * np.cos(angles) + points[:, 1:] * np.sin(angles)
    return points[reach.argmax(0)].astype(f32)
