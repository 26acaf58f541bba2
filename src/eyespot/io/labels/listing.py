"""What a label file says, before its pictures are looked at. Every reader gives a `Listing`."""

import cmath
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from eyespot.errors import LabelError
from eyespot.io.sample import Sample

Edges = tuple[float, float, float, float]
Keypoints = Mapping[str, Sequence[float]]

MAX_NUMBER = 1e9
MAX_NAME = 500


class Box(NamedTuple):
    """One object.

    Attributes:
        edges: left, top, right and bottom.
        keypoints: each one's x, y and visibility.
        outline: x, y, x, y and so on, of a polygon or a turned box; empty for a shape of another
            kind, and None for an upright box.
        turned: the tool says that the outline is a turned box, from the object's top left.
    """

    name: str
    edges: Edges
    ignore: bool = False
    keypoints: Keypoints | None = None
    track: int | None = None
    outline: Sequence[float] | None = None
    turned: bool = False


@dataclass(slots=True)
class Entry:
    """One picture's labels.

    Attributes:
        place: the file and line to name in a message.
        picture: the picture's path as it was written, or its full path once known.
        alias: another name to try, if no picture has the first.
        size: the width and height that the labels state; (1, 1) if they are fractions.
        video, frame: where to find the picture if it is no file of its own.
        spare: the picture as the label file itself holds it, in case it is not found.
        unboxed: it has shapes that give no box, so an empty list does not mean background.
    """

    place: str
    picture: str | Path
    boxes: list[Box] = field(default_factory=list)
    alias: str | None = None
    size: tuple[float, float] | None = None
    split: str | None = None
    image_id: int | str | None = None
    group: str | None = None
    video: str | None = None
    frame: int | None = None
    rejected: Sequence[Edges] = ()
    spare: Sample | None = None
    unboxed: bool = False
    partial: bool = False


FRACTIONS = (1.0, 1.0)


@dataclass
class Listing:
    """The entries of one label file, or of a folder's files.

    Attributes:
        origin: that file or folder, from which the pictures are sought.
        unlabelled: how many of its pictures have no labels, if the format lists its pictures.
        taught: it stands for a file of `eyespot teach`, whose entries are read apart.
        scored: every box has a confidence, as a detector's results do.
        orphans: label files among the others that match no picture.
    """

    format: str
    origin: Path
    files: list[Path]
    entries: list[Entry]
    class_names: Sequence[str] = ()
    category_ids: Mapping[str, int] = field(default_factory=dict)
    keypoint_names: Sequence[str] = ()
    skeleton: Sequence[tuple[int, int]] = ()
    unlabelled: int | None = None
    taught: bool = False
    scored: bool = False
    orphans: Sequence[Path] = ()
    split: str | None = None


def shown(value: Any) -> str:
    """A value as a message quotes it."""
    text = "nothing" if value in (None, "") else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def number(value: Any, what: str, place: str) -> float:
    """A finite number, from a number or from text with a decimal point or comma."""
    try:
        try:
            result = float(value)
        except ValueError:
            result = float(value.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not -MAX_NUMBER <= result <= MAX_NUMBER:
        raise LabelError(f"{place}: {what} must be a number, but is {shown(value)}.")
    return result


def numbers(values: Any, what: str, place: str) -> list[float]:
    """`number` for each item of a list."""
    if not isinstance(values, list | tuple):
        raise LabelError(f"{place}: {what} must be a list of numbers, but is {shown(values)}.")
    try:
        plain = [*map(float, values)]
        if math.hypot(*plain) < MAX_NUMBER:
            return plain
    except (TypeError, ValueError, OverflowError):
        pass
    return [number(value, f"each value of {what}", place) for value in values]


def whole(value: Any, what: str, place: str) -> int:
    """A whole number from 0 up, however it is spelt."""
    result = number(value, what, place)
    if result < 0 or not result.is_integer():
        raise LabelError(f"{place}: {what} must be a whole number from 0 up, not {shown(value)}.")
    return int(result)


def flag(value: Any, what: str, place: str) -> bool:
    """A yes or no; nothing means no."""
    if not value:
        return False
    word = str(value).strip().lower()
    if word in ("", "false", "no", "none", "unspecified"):
        return False
    return word in ("true", "yes") or number(value, what, place) != 0


def are_confidences(values: Iterable[Any]) -> bool:
    """Whether each is a number and some is no 0 or 1, which tools write beside real labels."""
    try:
        return any(value not in (0, 1) for value in numbers(list(values), "", ""))
    except LabelError:
        return False


def records(value: Any, what: str, place: str) -> list[dict]:
    """A JSON list of objects; nothing counts as an empty one."""
    rows = value or []
    if not isinstance(rows, list) or not all(type(row) is dict for row in rows):
        raise LabelError(f"{place}: {what} must be a list of objects in braces.")
    return rows


def fields(record: Any, keys: Iterable[str], place: str) -> list[float]:
    """The numbers under these keys of a JSON object."""
    known = record if isinstance(record, dict) else {}
    return [number(known.get(key), key, place) for key in keys]


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """The size that labels give for their picture. Tools that do not know it write anything."""
    try:
        size = number(width, "", ""), number(height, "", "")
    except LabelError:
        return None
    return size if min(size) > 1 else None


@lru_cache(maxsize=4096)
def _tidy(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).strip("\0").split())
    return "" if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name) else name


def class_name(value: Any, place: str) -> str:
    """A class's name in one spelling: composed accents, and single spaces inside it only."""
    text = str(value) if type(value) in (str, int, float) else ""
    if len(text) > MAX_NAME or not (name := _tidy(text)):
        raise LabelError(f"{place}: a class needs a short, printable name, but has {shown(value)}.")
    return name


def hull(xs: Sequence[float], ys: Sequence[float]) -> Edges:
    """The upright box round some points."""
    return min(xs), min(ys), max(xs), max(ys)


def union(boxes: Iterable[Edges]) -> Edges:
    """The upright box round some boxes."""
    left, top, right, bottom = zip(*boxes, strict=True)
    return hull(left + right, top + bottom)


def from_corner(x: float, y: float, width: float, height: float) -> Edges:
    return x, y, x + width, y + height


def from_centre(x: float, y: float, width: float, height: float) -> Edges:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def polygon(name: str, outline: Sequence[float], *, turned: bool = False) -> Box:
    """The object within x, y, x, y and so on."""
    return Box(name, hull(outline[::2], outline[1::2]), outline=outline, turned=turned)


def turned_box(
    name: str, edges: Edges, degrees: float, pivot: tuple[float, float] | None = None
) -> Box:
    """An upright box after a clockwise turn about the pivot, by default its centre."""
    if not degrees:
        return Box(name, edges)
    left, top, right, bottom = hull(edges[::2], edges[1::2])
    centre = complex(*pivot) if pivot else complex(left + right, top + bottom) / 2
    turn = cmath.rect(1, math.radians(degrees))
    upright = (left, top), (right, top), (right, bottom), (left, bottom)
    corners = [(complex(x, y) - centre) * turn + centre for x, y in upright]
    return polygon(name, [value for at in corners for value in (at.real, at.imag)], turned=True)


def ellipse(name: str, x: float, y: float, rx: float, ry: float, *, degrees: float) -> Box:
    """The turned box round an ellipse, with the ellipse's own upright bounds."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    across, down = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
    box = turned_box(name, from_centre(x, y, 2 * rx, 2 * ry), degrees)
    return box._replace(edges=from_centre(x, y, 2 * across, 2 * down))
