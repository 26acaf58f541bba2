"""Labelled scenes from one picture of a flat object, seen in perspective on backgrounds."""

import math
import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from eyespot._native.threads import parallel_map
from eyespot.detections import Detections
from eyespot.errors import EyespotWarning, InputError
from eyespot.io.datasets import Data, read_negatives
from eyespot.io.images import ImageLike, as_rgb, read_alpha
from eyespot.io.sample import Sample

_SCENE = 256
_SIZES = 32, 110
_DISTANCE = 3.0
"""From the camera to the object, in the object's longer sides."""


class GeneratedScene(Sample):
    """A sample whose like no camera will see, so that scores on it mean little."""


def flat_object_samples(
    picture: ImageLike,
    backgrounds: Data | None = None,
    *,
    name: str | None = None,
    count: int = 300,
    tilt: float = 35.0,
    turn: float = 12.0,
    light: float = 0.35,
    seed: int = 0,
) -> list[Sample]:
    """`count` scenes with the object in each. Transparent parts are not the object.

    Args:
        backgrounds: pictures without the object, as `train` takes negatives.
        name: of the class; by default the file's.
        tilt, turn: the most degrees out of the picture's plane, and within it.
        light: the largest change of gain and gamma, as a natural logarithm.
    """
    if count < 1 or not 0 <= tilt <= 75:
        raise InputError("count must be at least 1, and tilt from 0 to 75 degrees.")
    cutout = _cutout(picture)
    name = name or (Path(picture).stem if isinstance(picture, str | os.PathLike) else "object")
    places = [] if backgrounds is None else read_negatives(backgrounds)
    if not places:
        warnings.warn(
            f"{name!r} is learned on generated backgrounds only, so expect false alarms. Give "
            "photos without it as negatives.",
            EyespotWarning,
            stacklevel=2,
        )

    def scene(number: int) -> Sample:
        rng = np.random.default_rng((seed, number))
        canvas = _backdrop(places, rng) if places else _clutter(rng)
        box = _paste(canvas, cutout, tilt, turn, light, rng)
        pixels = np.asarray(canvas.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.9))))
        noise = rng.standard_normal((_SCENE, _SCENE, 1), np.float32) * np.float32(rng.uniform(0, 4))
        return GeneratedScene(
            (pixels + noise).clip(0, 255).astype(np.uint8), Detections(box, class_name=name)
        )

    return parallel_map(scene, range(count))


def _cutout(picture: ImageLike) -> Image.Image:
    cutout, alpha = Image.fromarray(as_rgb(picture)).convert("RGBA"), read_alpha(picture)
    if alpha is not None:
        cutout.putalpha(Image.fromarray(alpha))
    bounds = cutout.getchannel("A").point(lambda value: 255 * (value > 127)).getbbox()
    cutout = cutout.crop(bounds or (0, 0, 0, 0))
    if min(cutout.size) < 8 or max(cutout.size) > 16 * min(cutout.size):
        raise InputError(
            f"The object's picture shows {cutout.width}x{cutout.height} pixels. It needs at least "
            "8 each way, and one side at most 16 times the other."
        )
    cutout.thumbnail((_SCENE, _SCENE))
    return cutout


def _backdrop(places: Sequence[Sample], rng: np.random.Generator) -> Image.Image:
    """A square of the first background that can be read."""
    for index in rng.permutation(len(places)):
        try:
            whole = Image.fromarray(places[index].reduced(2 * _SCENE / min(places[index].size)))
        except InputError:
            continue  # Training names it among the negatives.
        side = min(whole.size) * rng.uniform(0.5, 1)
        x, y = rng.random(2) * (np.array(whole.size) - side)
        return whole.resize((_SCENE, _SCENE), Image.Resampling.BILINEAR, (x, y, x + side, y + side))
    raise InputError("None of the backgrounds can be read.")


def _clutter(rng: np.random.Generator) -> Image.Image:
    """Overlapping shapes of all sizes, whose edges are much like those of photos."""
    canvas = Image.new("RGB", (_SCENE, _SCENE), tuple(rng.integers(256, size=3).tolist()))
    pen = ImageDraw.Draw(canvas)
    for radius in np.sort(3 / rng.uniform(0.03, 1, 150))[::-1]:
        (x, y), (across, down) = rng.random(2) * _SCENE, radius * np.exp(rng.normal(0, 0.6, 2))
        colour = tuple(
            (rng.uniform(0, 255) + rng.normal(0, 45, 3)).clip(0, 255).astype(int).tolist()
        )
        shape = pen.ellipse if rng.random() < 0.5 else pen.rectangle
        shape((x - across, y - down, x + across, y + down), colour)
    return canvas


def _paste(
    canvas: Image.Image,
    cutout: Image.Image,
    tilt: float,
    turn: float,
    light: float,
    rng: np.random.Generator,
) -> tuple[int, int, int, int]:
    """Draw the object, and return its box."""
    from scipy.spatial.transform import Rotation

    size = math.exp(rng.uniform(*np.log(_SIZES)))
    scale = min(size / math.sqrt(math.prod(cutout.size)), 0.65 * _SCENE / max(cutout.size))
    width, height = (max(round(side * scale), 2) for side in cutout.size)
    cutout = cutout.resize((width, height), Image.Resampling.BILINEAR)
    gain, gamma, *tints = np.exp(light * rng.uniform(-1, 1, 5) * (1, 1, 0.25, 0.25, 0.25))
    ramp = np.linspace(0, 1, 256) ** gamma * gain * 0.85 + rng.uniform(0, 0.3) * light
    tones = (255 * np.outer(tints, ramp)).clip(0, 255).astype(int)
    cutout = cutout.point([*tones.ravel().tolist(), *range(256)])
    angles = rng.uniform(-1, 1, 3) * (tilt, tilt, turn)
    view = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    view[:, 2] = 0, 0, 1
    view[2, :2] /= _DISTANCE * max(width, height)
    reach = min(0.62 * math.hypot(width, height), _SCENE / 2)
    x, y = rng.uniform(reach, _SCENE - reach, 2)
    forward = (
        [[1, 0, x], [0, 1, y], [0, 0, 1]]
        @ view
        @ [[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, 1]]
    )
    back = np.linalg.inv(forward)
    seen = cutout.transform(
        canvas.size,
        Image.Transform.PERSPECTIVE,
        (back / back[2, 2]).ravel()[:8].tolist(),
        Image.Resampling.BILINEAR,
    )
    canvas.paste(seen, (0, 0), seen)
    return seen.getbbox() or (0, 0, 0, 0)
