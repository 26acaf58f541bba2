"""Detections drawn on a picture."""

import colorsys
import importlib.util
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from eyespot.detections import Detections
from eyespot.io.images import ImageLike, as_rgb
from eyespot.output.pictures import pixel_slices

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
    pixels = as_rgb(image).copy()
    width = max(2, round(max(pixels.shape[:2]) / 500))
    keys = found.class_id if found.track_id is None else found.track_id
    rows = [(row, colour_of(int(keys[row]))) for row in reversed(range(len(found)))]
    for row, colour in rows:
        if found.corners is None:
            _draw_box(pixels, found.xyxy[row], colour, width)
        else:
            with _pen_around(pixels, found.corners[row], width) as (pen, corners):
                pen.line(corners + corners[:2], colour, width, joint="curve")
        for part in () if found.parts is None else found.parts[row]:
            _draw_box(pixels, part, colour, width // 2)
        if found.keypoints is not None:
            _draw_keypoints(pixels, found.keypoints[row], skeleton, colour, width)
    for row, colour in rows:
        if text := _label(found, row) if labels is None else labels[row]:
            _draw_label(pixels, _tag(text, colour, 4 + 4 * width), found.xyxy[row])
    return pixels


def colour_of(number: int) -> Colour:
    """A bright colour, far from those of the numbers beside it."""
    red, green, blue = colorsys.hsv_to_rgb((_FIRST_HUE + number * _GOLDEN) % 1, 0.65, 255)
    return round(red), round(green), round(blue)


def _label(found: Detections, row: int) -> str:
    track = "" if found.track_id is None else f" #{found.track_id[row]}"
    return f"{found.class_name[row]}{track} {found.confidence[row]:.2f}"


def _draw_box(pixels: np.ndarray, xyxy: np.ndarray, colour: Colour, width: int) -> None:
    if np.isfinite(xyxy).all():
        box = pixels[pixel_slices(np.rint(xyxy))]
        line = np.frombuffer(bytes(colour) * box.shape[1], np.uint8).reshape(-1, 3)
        box[:width] = box[-width:] = line
        box[:, :width] = box[:, -width:] = line[:width]


@contextmanager
def _pen_around(
    pixels: np.ndarray, points: np.ndarray, width: int
) -> Iterator[tuple[ImageDraw.ImageDraw, list[tuple[float, ...]]]]:
    """Pillow's pen on just the part around these points, and the points as it sees them."""
    rows, columns = pixel_slices(np.r_[points.min(0), points.max(0)], width + 2)
    part = Image.fromarray(pixels[rows, columns])
    yield ImageDraw.Draw(part), [*map(tuple, (points - (columns.start, rows.start)).tolist())]
    if part.width and part.height:
        pixels[rows, columns] = part


def _draw_keypoints(
    pixels: np.ndarray,
    points: np.ndarray,
    skeleton: Sequence[tuple[int, int]],
    colour: Colour,
    width: int,
) -> None:
    seen = np.flatnonzero((points[:, 2] > 0) & np.isfinite(points).all(1)).tolist()
    if not seen:
        return
    with _pen_around(pixels, points[seen, :2], width) as (pen, places):
        present = dict(zip(seen, places, strict=True))
        for first, second in skeleton:
            if first in present and second in present:
                pen.line((present[first], present[second]), colour, width)
        for place in places:
            pen.circle(place, width + 1, colour, "black")


def _draw_label(pixels: np.ndarray, tag: np.ndarray, xyxy: np.ndarray) -> None:
    left, top = map(round, xyxy[:2].tolist())
    left, top = max(min(left, pixels.shape[1] - tag.shape[1]), 0), max(top - len(tag), 0)
    place = pixels[top : top + len(tag), left : left + tag.shape[1]]
    place[:] = tag[: len(place), : place.shape[1]]


@lru_cache(maxsize=512)
def _tag(text: str, colour: Colour, size: int) -> np.ndarray:
    font, margin, line = _font(size), size // 4, " ".join(text.split())
    tag = Image.new("RGB", (round(font.getlength(line)) + 2 * margin, size + margin), colour)
    ImageDraw.Draw(tag).text((margin, tag.height / 2), line, "black", font, anchor="lm")
    return np.asarray(tag)


@lru_cache(maxsize=16)
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font, without its import. Pillow's own has only the English alphabet."""
    package = importlib.util.find_spec("matplotlib")
    assert package and package.origin
    path = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
    return ImageFont.truetype(path, size)
