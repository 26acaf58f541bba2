"""A decoder's frames as the upright RGB bytes that a player shows."""

from fractions import Fraction
from typing import Any

import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter
from PIL import Image

from eyespot.io.arrays import check_size
from eyespot.io.images import as_rgb
from eyespot.io.levels import CameraScale
from eyespot.io.picture_files import TURNS

_UNSPECIFIED = 2
# The signs of a display matrix's upper left corner, and the EXIF orientation that each means.
_ORIENTATIONS: dict[tuple[int, ...], int] = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


class FrameConverter:
    """Converts the frames of one video.

    Args:
        pixel_shape: a stored pixel's width over its height, if the video states it.
        bit_depth: for frames of 16 bits, how many of them the camera uses.
    """

    def __init__(self, pixel_shape: Fraction | None, bit_depth: int | None) -> None:
        self._pixel_shape = pixel_shape or 1
        self._scale = CameraScale(bit_depth)
        self._reformatter = VideoReformatter()
        self._orientation: int | None = None

    def __call__(self, frame: Any) -> np.ndarray:
        if self._orientation is None:
            # Asked once only: a frame whose side data was read lingers until the collector runs.
            self._orientation = _orientation_of(frame)
        width = frame.width
        if self._pixel_shape != 1:
            width = max(2 * round(width * self._pixel_shape / 2), 2)  # Encoders want it even.
            check_size(width, frame.height, "A frame")
        deep = deep_format(frame.format)
        image = self._reformatter.reformat(
            frame, width, format=deep or "rgb24", src_colorspace=_assumed_matrix(frame), threads=1
        ).to_ndarray()
        if deep:
            image = as_rgb(self._scale.to_bytes(image))
        if self._orientation in TURNS:
            return np.array(Image.fromarray(image).transpose(TURNS[self._orientation]))
        return np.ascontiguousarray(image)


def deep_format(format: Any) -> str | None:
    """The format that keeps all 16 bits, for frames that may use only the lower ones."""
    if format.name.startswith("gray16"):
        return "gray16le"
    return "rgb48le" if format.name.startswith(("rgb48", "bgr48", "gbrp16")) else None


def _assumed_matrix(frame: Any) -> Colorspace | None:
    """Players take untagged video that is larger than television's old sizes for BT.709."""
    large = frame.width >= 1280 or frame.height > 576
    untagged = frame.colorspace == _UNSPECIFIED and not frame.format.is_rgb
    return Colorspace.ITU709 if large and untagged else None


def _orientation_of(frame: Any) -> int:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    corner = np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]].astype(float)
    signs = np.rint(corner / (np.abs(corner).max() or 1)).astype(int)
    return _ORIENTATIONS.get(tuple(signs.tolist()), 1)
