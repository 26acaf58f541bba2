"""Training views: squares of one picture or mosaics of four, scaled, turned and relit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In2, In3, Out3, f32, i32, kernel, u8
from eyespot._native.simd import convert, load, store
from eyespot.detections import Detections
from eyespot.ops.boxes import areas, around, bounds_of, centres, corners_of, sides
from eyespot.ops.grey import to_planes
from eyespot.ops.octaves import Octaves
from eyespot.training.training_set import TrainingImage

GREY = 116
"""What lies beyond a picture: about ImageNet's mean."""
# Chosen by cross-validation within the training splits of the hard sets.
_MOSAICS = 0.5
_BLANK = 0.015
"""The share of cuts that are one plain colour: photos may hold none, but screens do."""
_MAGNIFIED, _MAGNIFICATIONS = 0.04, (2.5, 7)
"""A larger picture is also searched at its own size, where parts of objects must not count."""
_TILTED = 0.5
_AIMED = 0.7
"""The share of cuts that are placed around an object."""
_ZOOM = (-0.3, 0.25)
"""The range of the natural logarithm of the scale, around the usual one."""
_STRETCH = 0.1
"""The same for the width against the height, either way."""
_VISIBLE, _SLIVER = 0.4, 0.1
"""An object is learned if more than the first share of it shows, and ignored down to the second."""


@dataclass(frozen=True)
class ViewAugmentation:
    """How pictures may be changed.

    Attributes:
        side: of a view, in pixels; a multiple of 32.
        largest: the size of the largest objects that one pass should find.
        turns: 1 for upright objects, 2 if they may stand on their heads, 4 for any quarter turn.
        tilt: degrees by which pictures are also turned, either way. It needs turned boxes.
    """

    side: int
    largest: float = math.inf
    mirror: bool = True
    turns: int = 1
    tilt: float = 0.0


class View(NamedTuple):
    planes: np.ndarray
    labels: Detections
    pictures: int = 1


@kernel
def _mix_colours(planes: In3[u8], matrix: In2[f32], mixed: Out3[u8]) -> None:
    """Each row of the matrix has three gains and an offset. The area is a multiple of 16."""
    area = planes.shape[1] * planes.shape[2]
    for at in range(0, area, 16):
        red = convert(convert(load(planes, at, 16), i32), f32)
        green = convert(convert(load(planes, area + at, 16), i32), f32)
        blue = convert(convert(load(planes, 2 * area + at, 16), i32), f32)
        for plane in range(3):
            values = red * matrix[plane, 0] + green * matrix[plane, 1] + blue * matrix[plane, 2]
            values = simd.minimum(simd.maximum(values + matrix[plane, 3], 0), 255)
            store(mixed, plane * area + at, convert(convert(values, i32), u8))


def _relit(planes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    saturation, contrast = rng.uniform(0.5, 1.4), rng.uniform(0.75, 1.25)
    gains = rng.uniform(0.75, 1.25) * rng.uniform(0.93, 1.07, (3, 1))
    matrix = np.c_[saturation * np.eye(3) + (1 - saturation) / 3, np.zeros(3)] * contrast
    matrix[:, 3] = (1 - contrast) * GREY
    mixed = np.empty_like(planes)
    _mix_colours(planes, (matrix * gains).astype(f32), mixed)
    return mixed


def _linear_map(scale: float, changes: ViewAugmentation, rng: np.random.Generator) -> np.ndarray:
    """From the picture's pixels to the view's."""
    zoom = scale * np.exp(
        rng.uniform(*_ZOOM) + rng.uniform(-_STRETCH, _STRETCH) * np.array([1, -1])
    )
    if changes.mirror and rng.random() < 0.5:
        zoom[0] *= -1
    degrees = 360 / changes.turns * rng.integers(changes.turns)
    radians = np.radians(
        degrees + rng.uniform(-changes.tilt, changes.tilt) * (rng.random() < _TILTED)
    )
    cos, sin = np.cos(radians), np.sin(radians)
    return np.array([[cos, -sin], [sin, cos]]) * zoom


def _shift(
    size: np.ndarray,
    aim: np.ndarray,
    linear: np.ndarray,
    room: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Brings a place of a picture into the room, and leaves as little of the room empty."""
    bounds = bounds_of(corners_of(np.r_[0, 0, size][None]) @ linear.T)[0]
    slack = room - sides(bounds)
    corner = room * rng.uniform(0.2, 0.8, 2) - linear @ aim + bounds[:2]
    return np.asarray(corner.clip(np.minimum(slack, 0), np.maximum(slack, 0)) - bounds[:2])


def _cut(pixels: np.ndarray, linear: np.ndarray, shift: np.ndarray, room: np.ndarray) -> np.ndarray:
    inverse = np.linalg.inv(linear)
    needed = bounds_of((corners_of(np.r_[0, 0, room][None]) - shift) @ inverse.T)[0]
    margin = 2 * int(np.abs(inverse).max()) + 2
    left, top = np.maximum(needed[:2] - margin, 0).astype(int)
    right, bottom = np.maximum(needed[2:] + margin, 0).astype(int)
    part = to_planes(np.ascontiguousarray(pixels[top:bottom, left:right]))
    framed = np.full((3, part.shape[1] + 2 * margin, part.shape[2] + 2 * margin), GREY, u8)
    framed[:, margin:-margin, margin:-margin] = part
    matrix = np.c_[inverse, -inverse @ shift - (left - margin, top - margin)]
    return Octaves(framed).warp(matrix[None], *room.tolist())[:, 0]


def _ellipse_extents(corners: np.ndarray) -> np.ndarray:
    """The width and height of the ellipse that fills each outline."""
    return np.asarray(np.linalg.norm(corners[:, 1:3] - corners[:, :2], axis=1))


def _fullness(labels: Detections) -> np.ndarray:
    """Where each upright box lies between those round the ellipse (0) and the corners (1).

    Some sets give the bounds of the corners, and others those of the object itself.
    """
    assert labels.corners is not None
    inner, outer = _ellipse_extents(labels.corners), sides(bounds_of(labels.corners))
    # An outline that stands upright says nothing of this, so it follows the others.
    lacking, room = (outer - sides(labels.xyxy)).sum(1), (outer - inner).sum(1)
    usual = lacking.sum() / max(room.sum(), 1)
    return np.asarray(1 - (lacking + 2 * usual) / (room + 2)).clip(-1, 1)


def _upright_boxes(corners: np.ndarray, fullness: np.ndarray) -> np.ndarray:
    inner, outer = _ellipse_extents(corners), sides(bounds_of(corners))
    return around(corners.mean(1), inner + fullness[:, None] * (outer - inner))


def _moved(
    labels: Detections, linear: np.ndarray, shift: np.ndarray, room: np.ndarray
) -> Detections:
    corners = None if labels.corners is None else labels.corners @ linear.T + shift
    whole = bounds_of(corners_of(labels.xyxy) @ linear.T + shift)
    if corners is not None and np.abs(linear).min() > 1e-9:
        whole = _upright_boxes(corners, _fullness(labels))
    seen = whole.clip(0, np.tile(room, 2))
    share = areas(seen) / np.maximum(areas(whole), 1e-9)
    ignore = labels.ignore | (share < _VISIBLE) | (sides(seen).min(1) < 2)
    moved = Detections(seen, class_id=labels.class_id, ignore=ignore, corners=corners)
    return moved[(share > _SLIVER) | (labels.ignore & (share > 0))]


def _piece(
    image: TrainingImage,
    scale: float,
    room: np.ndarray,
    changes: ViewAugmentation,
    rng: np.random.Generator,
) -> View:
    """A cut of one picture, with the width and height `room`."""
    pixels, objects, labels = image.pixels, image.objects, image.labels
    size = np.array(pixels.shape[1::-1])
    aim = rng.random(2) * size
    if len(objects) and rng.random() < _AIMED:
        chosen = objects[rng.integers(len(objects))]
        aim = centres(chosen.xyxy[0])
        if chosen.size[0] * scale > changes.side:  # It will be found on a coarser level.
            scale = changes.side * rng.uniform(0.4, 0.8) / chosen.size[0]
    if rng.random() < _MAGNIFIED:
        scale *= rng.uniform(*_MAGNIFICATIONS)
        labels = labels[labels.ignore | (labels.size * scale < 1.5 * changes.largest)]
    linear = _linear_map(scale, changes, rng)
    shift = _shift(size, aim, linear, room, rng)
    if rng.random() < _BLANK:
        return View(rng.integers(256, size=(rng.choice([1, 3]), 1, 1)), Detections())
    labels = _moved(labels, linear, shift, room)
    if not image.background:
        whole = np.r_[0, 0, room][None]
        unknown = Detections(whole, ignore=True, corners=corners_of(whole))
        labels = Detections.concatenate([labels, unknown])
    return View(_relit(_cut(pixels, linear, shift, room), rng), labels)


def make_view(
    images: Sequence[tuple[TrainingImage, float]],
    changes: ViewAugmentation,
    rng: np.random.Generator,
) -> View:
    """From the first of four pictures or from all, each given with its usual scale."""
    x = y = side = changes.side
    if rng.random() < _MOSAICS:
        x, y = rng.integers(side // 4, 3 * side // 4, 2) // 4 * 4
    quarters = np.array([(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)])
    planes, labels = np.empty((3, side, side), u8), []
    for (image, scale), quarter in zip(images, quarters[areas(quarters) > 0], strict=False):
        left, top, right, bottom = quarter
        piece = _piece(image, scale, sides(quarter), changes, rng)
        planes[:, top:bottom, left:right] = piece.planes
        labels.append(piece.labels.moved(shift=(left, top)))
    return View(planes, Detections.concatenate(labels), len(labels))
