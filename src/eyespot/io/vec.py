"""The .vec files of opencv_createsamples: grey crops of one size, without their shape."""

import logging
import math
from pathlib import Path

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import LabelError
from eyespot.files import PathLike
from eyespot.io.sample import Sample

MAX_BYTES = 2**30
_HEADER_BYTES = 12
_SHORTEST = 5


def read_vec(path: PathLike, *, width: int | None = None) -> list[Sample]:
    """A sample for each crop, filled by one object that is named after the file.

    The file states only the crops' area. Without `width`, it is found from the pixels.
    """
    path = Path(path)
    if not path.is_file():
        raise LabelError(f"There is no file {path}.")
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise LabelError(f"{path} holds {size >> 20} MB; the limit is {MAX_BYTES >> 20} MB.")
    count, area = np.fromfile(path, "<i4", 2).tolist() if size >= _HEADER_BYTES else (0, 0)
    if count < 1 or not _SHORTEST**2 <= area <= MAX_BYTES:
        raise LabelError(f"{path} is not a .vec file, or holds no samples.")
    if (held := (size - _HEADER_BYTES) // (1 + 2 * area)) < count:
        raise LabelError(f"{path} is cut short: it holds {held} of its {count} samples.")
    record = np.dtype([("gap", "u1"), ("pixels", "<i2", (area,))])
    pixels = np.fromfile(path, record, count, offset=_HEADER_BYTES)["pixels"]
    if pixels.min() < 0 or pixels.max() > 255:
        raise LabelError(f"{path} is damaged: it holds grey levels outside 0..255.")
    width = _row_length(pixels[:: -(-count * area // 200_000)], path) if width is None else width
    if width < 1 or area % width:
        raise LabelError(f"The samples of {path} have {area} pixels, so they are not {width} wide.")
    logging.getLogger("eyespot").info(f"Read {path}: {count} crops of {width}x{area // width}.")
    labels = Detections([0, 0, width, area // width], class_name=path.stem)
    return [Sample(crop, labels) for crop in pixels.astype(np.uint8).reshape(count, -1, width)]


def _row_length(pixels: np.ndarray, path: Path) -> int:
    """A pixel is more like the one below it than like that one's neighbours."""

    def unlikeness(lag: int) -> float:
        return float(abs(pixels[:, lag:] - pixels[:, :-lag]).mean()) + 1e-9

    area = pixels.shape[1]
    lengths = np.arange(_SHORTEST, area // _SHORTEST + 1)
    dips = {
        width: 1 - 2 * unlikeness(width) / (unlikeness(width - 1) + unlikeness(width + 1))
        for width in lengths[area % lengths == 0].tolist()
    }
    deepest, side = max(dips.values(), default=0.0), math.isqrt(area)
    clear = [width for width, dip in dips.items() if dip > max(0.8 * deepest, 0.03)]
    if side * side == area and (side in clear or not clear):
        return side
    if not clear:
        raise LabelError(
            f"The shape of the {area}-pixel samples in {path} is unclear. In Python, train on "
            "eyespot.read_vec(path, width=...)."
        )
    return clear[0]
