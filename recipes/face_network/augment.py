"""Photometric augmentation, blur and synthetic occlusion of one tile."""

import cv2
import numpy as np

_GREY_SHARE = 0.2
_BLURRED_SHARE = 0.12
_GAMMA_SHARE = 0.3
_COMPRESSED_SHARE = 0.2
_MASKED_SHARE = 0.05
_OCCLUDED_SHARE = 0.05
_SHADED_SHARE = 0.12
_DIM_SHARE = 0.08
_PRINTED_SHARE = 0.08
_SKETCHED_SHARE = 0.03

# A face mask's outline, in face sizes from the centre of an upright face.
_MASK = np.array([(-0.42, 0.08), (0, -0.02), (0.42, 0.08), (0.3, 0.45), (0, 0.58), (-0.3, 0.45)])
_CHROMA_TO_RGB = np.array([[1.403, 0], [-0.714, -0.344], [0, 1.773]])
_LEVELS = np.linspace(0, 1, 256)


def occlude(
    pixels: np.ndarray, centre: np.ndarray, size: float, angle: float, rng: np.random.Generator
) -> None:
    """Now and then, paint a mask or a patch over part of the face at `centre`, in YCrCb."""
    choice = rng.random()
    if choice < _MASKED_SHARE:
        outline = _MASK + rng.normal(0, 0.03, _MASK.shape)
    elif choice < _MASKED_SHARE + _OCCLUDED_SHARE:
        outline = rng.uniform(-0.5, 0.5, 2) + rng.uniform(-0.4, 0.4, (4, 2))
    else:
        return
    cos, sin = np.cos(angle), np.sin(angle)
    corners = centre + size * outline @ np.array([[cos, sin], [-sin, cos]])
    colour = (rng.uniform(20, 240), rng.normal(124, 12), rng.normal(132, 12))
    cv2.fillPoly(pixels, [corners.round().astype(np.int32)], colour, cv2.LINE_AA)


def shade(pixels: np.ndarray, centre: np.ndarray, size: float, rng: np.random.Generator) -> None:
    """Now and then, darken the face at `centre` against its surroundings, in YCrCb."""
    if rng.random() < _SHADED_SHARE:
        y, x = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
        distance = np.hypot((x - centre[0]) / 0.55, (y - centre[1]) / 0.75) / size
        gain = 1 - rng.uniform(0.3, 0.7) * np.clip(4 * (1.1 - distance), 0, 1)
        pixels[:] = (pixels - (0, 128, 128)) * gain[..., None] + (0, 128, 128)


def reproduce(pixels: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    """Now and then, make RGB look like a scanned halftone print, or like a line drawing."""
    choice = rng.random()
    if choice >= _PRINTED_SHARE + _SKETCHED_SHARE:
        return pixels
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    if choice < _PRINTED_SHARE:
        y, x = np.ogrid[: grey.shape[0], : grey.shape[1]]
        pace, angle = 2 * np.pi / rng.uniform(2, 4.5), rng.uniform(0, np.pi / 2)
        along, across = pace * np.cos(angle), pace * np.sin(angle)
        screen = np.cos(along * x + across * y) + np.cos(along * y - across * x)
        grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.3, 1.2)) * rng.uniform(0.5, 1)
        grey = grey + rng.uniform(0, 40) + screen * rng.uniform(3, 16)
    elif size == 0 or size > 28:
        paper = cv2.GaussianBlur(grey, (0, 0), max(size, 30) * rng.uniform(0.03, 0.08))
        ink = np.clip((1 - (grey + 4) / (paper + 4) - 0.04) * rng.uniform(2, 6), 0, 1)
        grey = rng.uniform(170, 255) * (1 - rng.uniform(0.6, 1) * ink)
    return cv2.cvtColor(grey.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def recolour(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turn YCrCb into RGB with random saturation, white balance, contrast and gamma."""
    contrast = rng.uniform(0.6, 1.35)
    if rng.random() < _GREY_SHARE:
        saturation, gains = 0.0, np.full(3, contrast)
    else:
        saturation, gains = rng.uniform(0.5, 1.4), contrast * rng.uniform(0.9, 1.1, 3)
    matrix = np.empty((3, 4))
    matrix[:, 0] = gains
    matrix[:, 1:3] = _CHROMA_TO_RGB * saturation * gains[:, None]
    matrix[:, 3] = rng.uniform(-22, 28) + 60 * (1 - contrast) - 128 * matrix[:, 1:3].sum(1)
    if rng.random() < _DIM_SHARE:
        matrix *= rng.uniform(0.2, 0.6)
    pixels = cv2.transform(pixels, matrix)
    if rng.random() < _GAMMA_SHARE:
        table = 255 * _LEVELS ** np.exp(rng.uniform(-0.45, 0.45))
        pixels = cv2.LUT(pixels, table.round().astype(np.uint8))
    return pixels


def blur(pixels: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    """Now and then, blur in proportion to `size`. Unequal sides stand in for motion blur."""
    if rng.random() >= _BLURRED_SHARE:
        return pixels
    width, height = rng.integers(0, 2 + int(max(size, 24) / 16), 2).tolist()
    return cv2.blur(pixels, (2 * width + 1, 2 * height + 1))


def compress(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then, add noise and pass through JPEG."""
    if rng.random() >= _COMPRESSED_SHARE:
        return pixels
    amplitude = int(rng.integers(1, 24))
    noise = rng.integers(0, amplitude, pixels.shape[:2], np.uint8)
    noisy = cv2.addWeighted(pixels, 1, cv2.cvtColor(noise, cv2.COLOR_GRAY2RGB), 1, -amplitude / 2)
    _, data = cv2.imencode(".jpg", noisy, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 90))))
    return cv2.imdecode(data, cv2.IMREAD_COLOR)
