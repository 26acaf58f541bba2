"""Arrays of any type and layout, as the bytes that kernels take."""

import numpy as np

from eyespot.errors import InputError
from eyespot.io.levels import of_array

MAX_PIXELS = 250_000_000


def check_size(width: int, height: int, name: str) -> None:
    """Refuse a picture over the limit."""
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{name} has {width} x {height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels."
        )


def plain_pixels(
    array: np.ndarray, *, bgr: bool = False, bit_depth: int | None = None
) -> np.ndarray:
    """Contiguous uint8, (height, width) if grey or (height, width, 3) RGB. Alpha is dropped."""
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] > 4) or not array.size:
        first = array.ndim == 3 and array.shape[0] in (1, 3, 4) and array.size
        raise InputError(
            f"A picture has shape (height, width) or (height, width, 1 to 4 channels), not "
            f"{array.shape}." + (" Put the channels last: image.transpose(1, 2, 0)." * bool(first))
        )
    check_size(array.shape[1], array.shape[0], "The array")
    if array.ndim == 3 and array.shape[2] < 3:
        array = array[..., 0]
    elif array.ndim == 3 and (bgr or array.shape[2] == 4):
        return _repacked(
            array if array.dtype == np.uint8 else to_bytes(array[..., :3], bit_depth), bgr
        )
    elif array.ndim == 3 and array.dtype == np.uint8 and array.strides[1:] == (3, -1):
        return _repacked(array[..., ::-1], True)  # The usual way to hand over OpenCV's frames.
    return np.ascontiguousarray(to_bytes(array, bit_depth))


def _repacked(array: np.ndarray, bgr: bool) -> np.ndarray:
    from eyespot.ops.repack import packed_rgb

    return packed_rgb(array, bgr=bgr)


def to_bytes(values: np.ndarray, bit_depth: int | None = None) -> np.ndarray:
    """Brightness as uint8, by the rules of `levels.of_array`."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "b":
        return values * np.uint8(255)
    return of_array(values, bit_depth).to_bytes(values)
