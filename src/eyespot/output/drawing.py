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
from eyespot.io.images import ImageLike, rgb_copy
from eyespot.output.pictures import pixel_slices

Colour = tuple[int, int, int]

_GOLDEN = 0.381966
_FIRST_HUE = 0.33


def annotate(
    image: ImageLike,
    found: Detections,
    *,
    labels: Sequence[str] | bool | None = None,
    skeleton: Sequence[tuple[int, int]] = (),
) -> np.ndarray:
    """A copy of the picture, RGB, with each object's outline, parts, keypoints and label.

    Args:
        labels: a text per row, in place of its class, track and confidence; False draws none.
        skeleton: pairs of keypoints to join.
    """
    from eyespot.output.paint import outline

    pixels = rgb_copy(image)
    width = line_width(pixels)
    keys = found.class_id if found.track_id is None else found.track_id
    colours = [colour_of(key) for key in keys.tolist()]
    paints = np.array(colours, np.uint8).reshape(-1, 3)
    if found.parts is not None:
        each_part = paints.repeat(found.parts.shape[1], 0)
        outline(pixels, found.parts.reshape(-1, 4), each_part, width // 2)
    if found.corners is None:
        outline(pixels, found.xyxy, paints, width)
    rows = range(len(found))[::-1]
    for row in rows:
        if found.corners is not None:
            with _pen_around(pixels, found.corners[row], width) as (pen, corners):
                pen.line(corners + corners[:2], colours[row], width, joint="curve")
        if found.keypoints is not None:
            _draw_keypoints(pixels, found.keypoints[row], skeleton, colours[row], width)
    if labels is False:
        return pixels
    texts = _labels(found) if labels is None or labels is True else labels
    places = found.xyxy[:, :2].tolist()
    for row in rows:
        if texts[row]:
            _draw_label(pixels, _tag(texts[row], colours[row], 4 + 4 * width), *places[row])
    return pixels


def line_width(pixels: np.ndarray) -> int:
    return max(2, round(max(pixels.shape[:2]) / 500))


def draw_path(pixels: np.ndarray, points: np.ndarray, colour: Colour) -> None:
    """Join (N, 2) points, in place."""
    with _pen_around(pixels, points, width := line_width(pixels)) as (pen, places):
        pen.line(places, colour, width, joint="curve")


def draw_text(pixels: np.ndarray, lines: Sequence[str], x: float, y: float, colour: Colour) -> None:
    """Write lines on a ground of this colour, from the point down, in place."""
    for number, line in enumerate(lines, 1):
        tag = _tag(line, colour, 4 + 6 * line_width(pixels))
        _draw_label(pixels, tag, x, y + number * len(tag))


@lru_cache(maxsize=512)
def colour_of(number: int) -> Colour:
    """A bright colour, far from those of the numbers beside it."""
    red, green, blue = colorsys.hsv_to_rgb((_FIRST_HUE + number * _GOLDEN) % 1, 0.65, 255)
    return round(red), round(green), round(blue)


def _labels(found: Detections) -> list[str]:
    names = found.class_name.tolist()
    if found.track_id is not None:
        names = [f"{name} #{id}" for name, id in zip(names, found.track_id.tolist(), strict=True)]
    return [f"{name} {p:.2f}" for name, p in zip(names, found.confidence.tolist(), strict=True)]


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


def _draw_label(pixels: np.ndarray, tag: np.ndarray, x: float, y: float) -> None:
    left, top = max(min(round(x), pixels.shape[1] - tag.shape[1]), 0), max(round(y) - len(tag), 0)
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
