"""CAMSHIFT (Bradski 1998): follow a patch of colour by the moments of its probability map.

The probability of a colour weighs the object against its surroundings, and both keep learning.
Each frame is read only at a coarse grid of points near the object.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.io.images import ImageLike, as_pixels
from eyespot.tracking import projection
from eyespot.tracking.projection import BINS, BLOCK, ProjectionGrid, make_grid

# The side of the grid; half of it serves where its span has no more pixels than that.
_SIDE = 64
# The grid spans four times the object, and at least this share of the frame's diagonal.
_SPAN, _LEAST_SPAN = 4.0, 0.15
_LEAST_CELLS = 6
_MOST_SIDE = 256
# A rival this many object sizes from the expected place must look twice as good.
_REACH = 0.8
# The moments are taken over an ellipse this much larger than the box, so that the box can grow.
_WINDOW = 1.3
_SPEED_KEPT = 0.7
_LEARNING = 0.12
_SIZE_FOLLOWS = 0.2
# The size is drawn back to the first one by this share, or its errors would feed on themselves.
_ANCHOR = 0.05
# Shares of the object's usual density, under which it is lost and above which it is found.
_LOST, _FOUND = 0.3, 0.5
_ELONGATED = 0.1
_FAINTEST = 0.01


class Controls(NamedTuple):
    """Bradski's four hands-free controls, each zero at the start.

    Attributes:
        x, y: the move right and down, in sizes of the object at the start.
        nearness: doublings of its size.
        roll: degrees clockwise.
    """

    x: float
    y: float
    nearness: float
    roll: float


class _Blob(NamedTuple):
    """Moments in pixels. `density` is the mean evidence over the box, and near 1 at best."""

    density: float
    x: float
    y: float
    xx: float
    xy: float
    yy: float

    @property
    def direction(self) -> complex:
        """Twice the long axis's angle; the length is 0 for a disc and 1 for a line."""
        return complex(self.xx - self.yy, 2 * self.xy) / (self.xx + self.yy)


class ColorTracker:
    """Follows one object through a video's frames by its colours.

    Args:
        frame: the first frame.
        xyxy: the object's left, top, right and bottom in it.
        bgr: the frames are arrays in OpenCV's channel order.
    """

    def __init__(self, frame: ImageLike, xyxy: ArrayLike, *, bgr: bool = False) -> None:
        self._bgr = bgr
        pixels = self._pixels(frame)
        left, top, right, bottom = _checked_box(xyxy, pixels)
        self._x, self._y = (left + right) / 2, (top + bottom) / 2
        self._width, self._height = self._first_size = right - left, bottom - top
        self._speed, self._roll, self._confidence = (0.0, 0.0), 0.0, 1.0
        self._frame_size = pixels.shape[:2]
        self._grids = {side: make_grid(side, side) for side in (_SIDE // 2, _SIDE)}
        self._moments = np.empty(6)
        self._sums = np.zeros((_MOST_SIDE + 1) ** 2 + BLOCK, np.float32)
        self._counts, self._model = np.zeros((2, 2, BINS + BLOCK), np.float32)
        self._table = np.zeros(BINS + 1, np.float32)
        self._project_near(pixels)
        self._learn(1.0)
        self._project_near(pixels)
        self._first = self._settle(*self._in_cells())
        self._usual = self._first.density
        if self._usual < _FAINTEST:
            raise InputError(
                "The box has the colours of its surroundings, so it cannot be followed."
            )
        self._offset = (
            (self._x - self._first.x) / self._width,
            (self._y - self._first.y) / self._height,
        )
        self._origin = self._x, self._y, math.sqrt(self._width * self._height)
        self.lost = False

    def restarted(self, frame: ImageLike, xyxy: ArrayLike) -> Self:
        """A tracker that learns the colours afresh from a box; its controls keep their zero."""
        fresh = type(self)(frame, xyxy, bgr=self._bgr)
        fresh._origin = self._origin
        return fresh

    def update(self, frame: ImageLike) -> Detections:
        """The object in the next frame, with `angle` and `corners`; no row while it is lost."""
        pixels = self._pixels(frame)
        if pixels.shape[:2] != self._frame_size:
            sizes = ["{1}x{0}".format(*size) for size in (pixels.shape, self._frame_size)]
            raise InputError(f"This frame is {sizes[0]}, but the first was {sizes[1]}.")
        last = self._x, self._y
        self._x, self._y = self._x + self._speed[0], self._y + self._speed[1]
        blob = self._look_near(pixels)
        if self.lost and blob.density < _FOUND * self._usual:
            self._search_everywhere(pixels)
            blob = self._look_near(pixels)
        was_lost = self.lost
        self.lost = blob.density < (_FOUND if was_lost else _LOST) * self._usual
        if self.lost:
            (self._x, self._y), self._speed = last, (0.0, 0.0)
            return Detections(corners=np.empty((0, 4, 2)), angle=(), track_id=())
        self._follow(blob)
        kept = 0.0 if was_lost else _SPEED_KEPT
        self._speed = kept * (self._x - last[0]), kept * (self._y - last[1])
        self._learn(_LEARNING)
        return self.detection

    @property
    def detection(self) -> Detections:
        """Where the object was last seen."""
        x, y, half_width, half_height = self._x, self._y, self._width / 2, self._height / 2
        height, width = self._frame_size
        left, top = max(x - half_width, 0), max(y - half_height, 0)
        box = left, top, min(x + half_width, width), min(y + half_height, height)
        turn = self._scale * complex(math.cos(self._roll), math.sin(self._roll))
        corner, centre = complex(*self._first_size) / 2, complex(x, y)
        falling, rising = corner * turn, corner.conjugate() * turn
        points = centre - falling, centre + rising, centre + falling, centre - rising
        corners = np.array(points, np.complex64).view(np.float32).reshape(1, 4, 2)
        angle = math.degrees(self._roll)
        return Detections(box, self._confidence, corners=corners, angle=angle, track_id=1)

    @property
    def controls(self) -> Controls | None:
        """The object's pose relative to the first frame, or None while it is lost."""
        if self.lost:
            return None
        x, y, size = self._origin
        nearness = math.log2(math.sqrt(self._width * self._height) / size)
        return Controls(
            (self._x - x) / size, (self._y - y) / size, nearness, math.degrees(self._roll)
        )

    @property
    def _scale(self) -> float:
        return math.sqrt(self._width * self._height / math.prod(self._first_size))

    def _pixels(self, frame: ImageLike) -> np.ndarray:
        # Arrays keep their channel order, which histograms do not mind, so none is copied.
        pixels = as_pixels(frame, bgr=self._bgr and not isinstance(frame, np.ndarray))
        return pixels if pixels.ndim == 3 else pixels[..., None]

    def _project(
        self,
        pixels: np.ndarray,
        grid: ProjectionGrid,
        left: float,
        top: float,
        across: float,
        down: float,
    ) -> None:
        self._grid, self._left, self._top, self._across, self._down = grid, left, top, across, down
        projection.project(pixels, left, top, across, down, self._table, grid)

    def _project_near(self, pixels: np.ndarray) -> None:
        least = _LEAST_SPAN * math.hypot(*self._frame_size)
        wide, tall = max(_SPAN * self._width, least), max(_SPAN * self._height, least)
        side = _SIDE if max(wide, tall) > _SIDE / 2 else _SIDE // 2
        across = min(wide / side, self._width / _LEAST_CELLS)
        down = min(tall / side, self._height / _LEAST_CELLS)
        left, top = self._x - across * side / 2, self._y - down * side / 2
        self._project(pixels, self._grids[side], left, top, across, down)

    def _in_cells(self) -> tuple[float, float]:
        """The object's centre in the grid."""
        return (self._x - self._left) / self._across, (self._y - self._top) / self._down

    def _best_box(self, reach: float) -> tuple[float, float]:
        width = max(round(self._width / self._across), 1)
        height = max(round(self._height / self._down), 1)
        return projection.best_box(self._grid, width, height, *self._in_cells(), reach, self._sums)

    def _look_near(self, pixels: np.ndarray) -> _Blob:
        self._project_near(pixels)
        return self._settle(*self._best_box(_REACH * len(self._grid.bins) / _SPAN))

    def _search_everywhere(self, pixels: np.ndarray) -> None:
        height, width = self._frame_size
        wide, tall = width + self._width, height + self._height
        columns = min(round(_LEAST_CELLS * wide / self._width), _MOST_SIDE)
        grid = make_grid(min(round(_LEAST_CELLS * tall / self._height), _MOST_SIDE), columns)
        rows, columns = grid.bins.shape
        self._project(
            pixels, grid, -self._width / 2, -self._height / 2, wide / columns, tall / rows
        )
        x, y = self._best_box(max(rows, columns))
        self._x, self._y = self._left + x * self._across, self._top + y * self._down

    def _settle(self, x: float, y: float) -> _Blob:
        grid, across, down = self._grid, self._across, self._down
        width, height = self._width / across, self._height / down
        projection.mean_shift(grid, x, y, _WINDOW * width / 2, _WINDOW * height / 2, self._moments)
        mass, x, y, xx, xy, yy = self._moments.tolist()
        centre = self._left + x * across, self._top + y * down
        spread = xx * across**2, xy * across * down, yy * down**2
        return _Blob(2 * mass / (width * height), *centre, *spread)

    def _follow(self, blob: _Blob) -> None:
        first, (first_width, first_height) = self._first, self._first_size
        self._confidence = min(blob.density / self._usual, 1.0)
        self._usual += _LEARNING * (max(blob.density, _FAINTEST) - self._usual)
        width = first_width * (blob.xx / first.xx) ** ((1 - _ANCHOR) / 2)
        height = first_height * (blob.yy / first.yy) ** ((1 - _ANCHOR) / 2)
        rows, columns = self._frame_size
        self._width += _SIZE_FOLLOWS * (min(max(width, 2), columns) - self._width)
        self._height += _SIZE_FOLLOWS * (min(max(height, 2), rows) - self._height)
        self._x = min(max(blob.x + self._offset[0] * self._width, 0), columns)
        self._y = min(max(blob.y + self._offset[1] * self._height, 0), rows)
        if min(abs(blob.direction), abs(first.direction)) > _ELONGATED:
            turn = blob.direction / first.direction
            change = math.atan2(turn.imag, turn.real) / 2 - self._roll
            self._roll = math.remainder(self._roll + math.remainder(change, math.pi), math.tau)

    def _learn(self, rate: float) -> None:
        x, y = self._in_cells()
        half_width, half_height = self._width / self._across / 2, self._height / self._down / 2
        projection.count_colours(self._grid, x, y, half_width, half_height, self._counts)
        projection.blend(self._counts, rate, self._model, self._table)


def _checked_box(xyxy: ArrayLike, pixels: np.ndarray) -> list[float]:
    height, width = pixels.shape[:2]
    edges = np.asarray(xyxy, float).ravel()
    if edges.shape == (4,):
        edges = edges.clip(0, [width, height] * 2)
        if (edges[2:] - edges[:2] >= 2).all():
            return list(edges.tolist())
    raise InputError(
        f"The box must be left, top, right and bottom, and cover at least 2x2 pixels of the "
        f"{width}x{height} frame; it is {np.ravel(xyxy).tolist()}."
    )
