"""What the figures of part models share: filters as strokes, and a picture with its detections."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from eyespot.features.fhog import STEPS
from eyespot.output.drawing import annotate
from eyespot.output.plots import draw_strokes, label


def draw_filter(axes: Axes, weights: np.ndarray, title: str) -> None:
    """The edges that (rows, columns, 32) weights favour."""
    favoured = (weights * STEPS)[..., :27].clip(0).reshape(*weights.shape[:2], 3, 9).sum(2)
    draw_strokes(axes, favoured.transpose(2, 0, 1), np.arange(9) * np.pi / 9 + np.pi / 2)
    label(axes, title)


def paste(
    blocks: np.ndarray, corners: np.ndarray, size: Any, combine: Any = np.maximum
) -> np.ndarray:
    """(N, rows, columns, ...) blocks at (N, 2) x and y, on zeros at least that wide and high."""
    width, height = np.maximum(size, corners.max(0, initial=0) + blocks.shape[2:0:-1])
    canvas = np.zeros((height, width, *blocks.shape[3:]))
    for block, (x, y) in zip(blocks, corners, strict=True):
        place = canvas[y : y + block.shape[0], x : x + block.shape[1]]
        combine(place, block, out=place)
    return canvas


def draw_detections(axes: Axes, model: Any, image: np.ndarray) -> None:
    found = model.detect(image, min_confidence=0)
    sure = found[found.confidence >= model.threshold]
    axes.imshow(annotate(image, sure or found[:1], skeleton=getattr(model, "skeleton", ())))
    label(axes, "detections" if sure or not found else "no detection; the best candidate")
