"""The views of a picture that get scanned: the whole of it, turned copies, tiles of a huge one."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.ops.boxes import bounds_of, centres, corners_of
from eyespot.ops.octaves import Octaves
from eyespot.ops.warp import placing, warp

_TILE_PIXELS = 3072
"""The side of a tile at its finest level: this bounds the memory of a scan."""
_EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)
_MARGIN_PIXELS = 200
_BANDS = 2.0**1.5, 2.0**2.25
"""Tiles are searched for objects of up to so many times the smallest size: as far as such a margin
allows, since all that is larger takes another pass over the whole picture."""


class Tile(NamedTuple):
    """A search for sizes from `low` to `high` in a rectangle of the picture turned by `angle`.

    `box` is measured in the turned picture. Objects count if their centres lie within `core`.
    """

    box: tuple[int, int, int, int]
    core: tuple[float, float, float, float]
    low: float
    high: float
    angle: float

    def cut(self, picture: Octaves, octave: int) -> np.ndarray:
        """The view's planes at 1 / 2**octave; the box's corner lies on that octave's grid."""
        left, top, right, bottom = (-(-edge >> octave) for edge in self.box)
        if not self.angle:
            return np.ascontiguousarray(picture[octave][:, top:bottom, left:right])
        matrix = self._matrix(picture) / (1, 1, 2**octave)
        return warp(picture[octave], matrix, right - left, bottom - top)[:, 0]

    def _matrix(self, picture: Octaves) -> np.ndarray:
        width, height = picture.width, picture.height
        turned = _turned_size(width, height, self.angle)
        matrix = placing((width / 2, height / 2), 1, self.angle, *turned)[0]
        matrix[:, 2] += (matrix[:, :2] * self.box[:2]).sum(1)
        return matrix

    def to_picture(self, found: Detections, picture: Octaves, *, turned: bool) -> Detections:
        """Full-size detections of this view in the picture; with `turned`, with their outlines."""
        if self.core != _EVERYWHERE:
            middle = centres(found.xyxy) + self.box[:2]
            found = found[((middle >= self.core[:2]) & (middle < self.core[2:])).all(1)]
        if not turned:
            return found.moved(shift=self.box[:2]) if any(self.box[:2]) else found
        matrix = self._matrix(picture)

        def back(points: np.ndarray) -> np.ndarray:
            return (points[..., None, :2] * matrix[:, :2]).sum(-1) + matrix[:, 2]

        corners = back(corners_of(found.xyxy) if found.corners is None else found.corners)
        angle = self.angle if found.angle is None else (found.angle + self.angle + 90) % 180 - 90
        changed = {"xyxy": bounds_of(corners), "corners": corners, "angle": angle}
        if found.keypoints is not None:
            visible = found.keypoints[..., 2:]
            changed["keypoints"] = np.concatenate([back(found.keypoints), visible], -1)
        if found.parts is not None:
            outlines = back(corners_of(found.parts.reshape(-1, 4)))
            changed["parts"] = bounds_of(outlines).reshape(found.parts.shape)
        middle = corners.mean(1)
        inside = ((middle >= 0) & (middle <= (picture.width, picture.height))).all(1)
        return found.replace(**changed)[inside]


def _turned_size(width: int, height: int, angle: float) -> tuple[int, int]:
    cos, sin = abs(math.cos(math.radians(angle))), abs(math.sin(math.radians(angle)))
    return round(width * cos + height * sin), round(width * sin + height * cos)


def whole_picture(width: int, height: int, angle: float, low: float, high: float) -> Tile:
    return Tile((0, 0, *_turned_size(width, height, angle)), _EVERYWHERE, low, high, angle)


def cut_tiles(whole: Tile, side: float, margin: float, grid: int) -> Iterator[Tile]:
    """Tiles whose cores have at most about that side. Their corners are multiples of `grid`."""
    width, height = whole.box[2:]
    margin = math.ceil(margin / grid) * grid
    across, down = (math.ceil(n / math.ceil(n / side) / grid) * grid for n in (width, height))
    for y in range(0, height, down):
        for x in range(0, width, across):
            far = min(x + across + margin, width), min(y + down + margin, height)
            box = max(x - margin, 0), max(y - margin, 0), *far
            yield whole._replace(box=box, core=(x, y, x + across, y + down))


def plan_tiles(
    width: int, height: int, angle: float, low: float, high: float, native: float, reach: float
) -> Iterator[Tile]:
    """Tiles that together cover the picture, for objects from `low` to `high`.

    `native` is the size of object that fills a window at scale 1, and `reach` how far a window
    extends from its centre, over that size.
    """
    whole = whole_picture(width, height, angle, low, high)
    width, height = whole.box[2:]
    band = min(max(_MARGIN_PIXELS / (1.25 * reach * native), _BANDS[0]), _BANDS[1])
    while low < high and width * height * (native / low) ** 2 > 1.5 * _TILE_PIXELS**2:
        top = min(low * band, high)
        grid = 2 ** max(math.ceil(math.log2(top / native)), 0)
        side, margin = _TILE_PIXELS * low / native, 1.25 * reach * top
        yield from cut_tiles(whole._replace(low=low, high=top), side, margin, grid)
        if top == high:
            return
        low = top
    yield whole._replace(low=low)
