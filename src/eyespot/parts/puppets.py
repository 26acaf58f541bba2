"""Drawn people with known keypoints: examples for a pose model on masks, and for trying one."""

import numpy as np
from PIL import Image, ImageDraw

from eyespot.detections import Detections
from eyespot.io.dataset import Dataset
from eyespot.io.sample import Sample
from eyespot.ops.boxes import bounds_of

# Each keypoint's parent, then the limb to it: its length and width as shares of the height, and
# its usual and largest extra angle, in degrees from straight down or from the limb before.
_TRUNK = {"neck": ("pelvis", 0.32, 0.17, 180, 12), "head": ("neck", 0.15, 0.11, 0, 15)}
_SIDE = {
    "shoulder": ("neck", 0.08, 0.06, -110, 0),
    "elbow": ("shoulder", 0.17, 0.06, -70, 0),
    "wrist": ("elbow", 0.17, 0.05, 0, 60),
    "hip": ("pelvis", 0.05, 0.09, 70, 0),
    "knee": ("hip", 0.24, 0.085, -70, 0),
    "ankle": ("knee", 0.24, 0.06, 0, 25),
}
_OUTWARD = {"elbow": (0, 110), "knee": (-3, 35)}
_NAMES = ("pelvis", *_TRUNK, *(f"{side} {name}" for side in ("left", "right") for name in _SIDE))


def _limbs() -> list[tuple[int, str, int, tuple]]:
    """Parent, kind, side (1 is the picture's right) and measures of each keypoint but the first."""
    limbs = []
    for name in _NAMES[1:]:
        side, _, kind = name.rpartition(" ")
        parent, *measures = (_TRUNK | _SIDE)[kind]
        parent = f"{side} {parent}" if parent in _SIDE else parent
        limbs.append((_NAMES.index(parent), kind, -1 if side == "right" else 1, tuple(measures)))
    return limbs


def make_puppets(
    count: int,
    *,
    seed: int = 0,
    noise: float = 0.0,
    spread: float = 1.0,
    size: tuple[int, int] = (200, 200),
) -> Dataset:
    """Masks of one person each, with 15 keypoints.

    Args:
        noise: the share of pixels that are flipped.
        spread: 1 lets arms rise above the shoulders; 0.3 suits people who walk.
        size: the pictures' width and height.
    """
    samples = tuple(
        _puppet(np.random.default_rng((seed, n)), noise, spread, size) for n in range(count)
    )
    skeleton = tuple((parent, child) for child, (parent, *_) in enumerate(_limbs(), 1))
    return Dataset(samples, ("person",), keypoint_names=_NAMES, skeleton=skeleton)


def _puppet(rng: np.random.Generator, noise: float, spread: float, size: tuple[int, int]) -> Sample:
    height, picture = min(size) * rng.uniform(0.55, 0.75), Image.new("L", size)
    points, angles = [np.multiply(size, rng.uniform(0.44, 0.56, 2))], [0.0]
    pen = ImageDraw.Draw(picture)
    for parent, kind, side, (length, width, usual, extra) in _limbs():
        outward = rng.uniform(*_OUTWARD.get(kind, (0, 0))) + rng.uniform(-extra, extra)
        angles.append(angles[parent] + side * (usual + spread * outward))
        direction = np.array([np.sin(np.radians(angles[-1])), np.cos(np.radians(angles[-1]))])
        narrowing = rng.uniform(spread, 1) if kind in ("shoulder", "hip") else 1
        points.append(
            points[parent] + direction * height * length * narrowing * rng.uniform(0.92, 1.05)
        )
        radius = height * width / 2 * rng.uniform(0.9, 1.1)
        ends = (0.6, 0.7) if kind == "head" else (0, 0.85) if kind == "neck" else (0, 1)
        for share in np.linspace(ends[0], ends[1], 24):
            middle = points[parent] + (points[-1] - points[parent]) * share - 0.5
            pen.ellipse([*(middle - radius), *(middle + radius)], 255)
        pen.line([*points[parent], *points[-1]], 255, int(radius))
    pixels = np.where(rng.random(size[::-1]) < noise, ~np.asarray(picture), np.asarray(picture))
    keypoints = np.pad(points, ((0, 0), (0, 1)), constant_values=1)[None]
    return Sample(
        pixels, Detections(bounds_of(keypoints[..., :2]), class_name="person", keypoints=keypoints)
    )
