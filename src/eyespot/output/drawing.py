"""Detections drawn on a picture."""

import colorsys
import importlib.util
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from eyespot.detections import Detections
from eyespot.io.images import ImageLike, as_rgb

Colour = tuple[int, int, int]

_GOLDEN = 0.381966
_FIRST_HUE = 0.33


def annotate(
    image: ImageLike,
    found: Detections,
    *,
    labels: Sequence[str] | None = None,
    skeleton: Sequence[tuple[int, int]] = (),
) -> np.ndarray:
    """A copy of the picture, RGB, with each object's outline, parts, keypoints and label.

    Args:
        labels: a text per row, in place of its class, track and confidence; "" draws none.
        skeleton: pairs of keypoints to join.
    """
    picture = Image.fromarray(as_rgb(image))
    pen = ImageDraw.Draw(picture)
    width = max(2, round(max(picture.size) / 500))
    keys = found.class_id if found.track_id is None else found.track_id
    rows = [(row, colour_of(int(keys[row]))) for row in reversed(range(len(found)))]
    for row, colour in rows:
        if found.corners is None:
            _draw_box(pen, found.xyxy[row], colour, width)
        else:
            corners = [tuple(corner) for corner in found.corners[row].tolist()]
            pen.line(corners + corners[:2], colour, width, joint="curve")
        for part in () if found.parts is None else found.parts[row]:
            _draw_box(pen, part, colour, width // 2)
        if found.keypoints is not None:
            _draw_keypoints(pen, found.keypoints[row], skeleton, colour, width)
    for row, colour in rows:
        if text := _label(found, row) if labels is None else labels[row]:
            _draw_label(picture, text, found.xyxy[row], colour, 4 + 4 * width)
    return np.array(picture)


def colour_of(number: int) -> Colour:
    """A bright colour, far from those of the numbers beside it."""
    red, green, blue = colorsys.hsv_to_rgb((_FIRST_HUE + number * _GOLDEN) % 1, 0.65, 255)
    return round(red), round(green), round(blue)


def _label(found: Detections, row: int) -> str:
    track = "" if found.track_id is None else f" #{found.track_id[row]}"
    return f"{found.class_name[row]}{track} {found.confidence[row]:.2f}"


def _draw_box(pen: ImageDraw.ImageDraw, xyxy: np.ndarray, colour: Colour, width: int) -> None:
    if np.isfinite(xyxy).all():
        left, top, right, bottom = map(round, xyxy.tolist())
        pen.rectangle((left, top, max(left, right - 1), max(top, bottom - 1)), None, colour, width)


def _draw_keypoints(
    pen: ImageDraw.ImageDraw,
    points: np.ndarray,
    skeleton: Sequence[tuple[int, int]],
    colour: Colour,
    width: int,
) -> None:
    present = {index: (x, y) for index, (x, y, seen) in enumerate(points.tolist()) if seen > 0}
    for first, second in skeleton:
        if first in present and second in present:
            pen.line((present[first], present[second]), colour, width)
    for point in present.values():
        pen.circle(point, width + 1, colour, "black")


def _draw_label(
    picture: Image.Image, text: str, xyxy: np.ndarray, colour: Colour, size: int
) -> None:
    tag = _tag(" ".join(text.split()), colour, size)
    left = min(round(float(xyxy[0])), picture.width - tag.width)
    picture.paste(tag, (max(left, 0), max(round(float(xyxy[1])) - tag.height, 0)))


@lru_cache(maxsize=512)
def _tag(text: str, colour: Colour, size: int) -> Image.Image:
    font, margin = _font(size), size // 4
    tag = Image.new("RGB", (round(font.getlength(text)) + 2 * margin, size + margin), colour)
    ImageDraw.Draw(tag).text((margin, tag.height / 2), text, "black", font, anchor="lm")
    return tag


@lru_cache(maxsize=16)
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font, without its import. Pillow's own has only the English alphabet."""
    package = importlib.util.find_spec("matplotlib")
    assert package and package.origin
    path = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
    return ImageFont.truetype(path, size)
