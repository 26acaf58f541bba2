"""Arrays of any type and layout, as the bytes that kernels take."""

import numpy as np

from eyespot.errors import InputError

MAX_PIXELS = 250_000_000
# Cubic resampling carries floats this far outside 0..1.
_OVERSHOOT = 0.1


def check_size(width: int, height: int, name: str) -> None:
    """Refuse a picture over the limit."""
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{name} has {width} x {height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels."
        )


def plain_pixels(array: np.ndarray, *, bgr: bool = False) -> np.ndarray:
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
        return _repacked(array if array.dtype == np.uint8 else to_bytes(array[..., :3]), bgr)
    elif array.ndim == 3 and array.dtype == np.uint8 and array.strides[1:] == (3, -1):
        return _repacked(array[..., ::-1], True)  # The usual way to hand over OpenCV's frames.
    return np.ascontiguousarray(to_bytes(array))


def _repacked(array: np.ndarray, bgr: bool) -> np.ndarray:
    from eyespot.ops.repack import packed_rgb

    return packed_rgb(array, bgr=bgr)


def to_bytes(values: np.ndarray) -> np.ndarray:
    """Brightness as uint8. Floats run from 0 to 1.

    Integers have 8, 10, 12, 14 or 16 bits: the fewest that hold the largest of them, since
    cameras put their 10 or 12 bits in 16 without saying so.
    """
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "b":
        return values * np.uint8(255)
    if values.dtype.kind not in "uif":
        raise InputError(f"A picture holds numbers, not values of type {values.dtype}.")
    if not has_known_range(values):
        raise InputError(
            f"The range of this {values.dtype} picture, {values.min():g} to {values.max():g}, is "
            "ambiguous. Give uint8, integers of up to 16 bits from 0, or floats in 0..1."
        )
    if values.dtype.kind == "f":
        scaled = np.multiply(values, 255, dtype=np.float32)
        return np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8)
    spare_bits = max(int(values.max()).bit_length() - 8, 0)
    return (values >> (spare_bits + spare_bits % 2)).astype(np.uint8)


def has_known_range(values: np.ndarray) -> bool:
    """Whether black and white can be told from these numbers."""
    low, high = (-_OVERSHOOT, 1 + _OVERSHOOT) if values.dtype.kind == "f" else (0, 65535)
    return low <= values.min().item() and values.max().item() <= high


def stretched(values: np.ndarray) -> np.ndarray:
    """Measurements as uint8, from black at the least to white at the most; gaps are black."""
    known = np.isfinite(values)
    low, high = (values[known].min(), values[known].max()) if known.any() else (0, 0)
    span = float(high) - float(low)
    return to_bytes((np.where(known, values, low).astype(float) - float(low)) / (span or 1))
