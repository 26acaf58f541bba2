"""What the methods' figures share: their layout, templates, and one level of a picture."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure

from eyespot.output.drawing import annotate
from eyespot.scanning.window_detector import WindowDetector

DrawCells = Callable[[Axes, np.ndarray], None]
_MOST_CLASSES, _MOST_CELLS = 4, 90


def stacked(width: float, heights: Sequence[float]) -> tuple[Figure, np.ndarray]:
    """A figure of rows with these heights in inches, and a subfigure for each row."""
    figure = Figure(figsize=(width, sum(heights)), layout="constrained")
    return figure, figure.subfigures(len(heights), squeeze=False, height_ratios=heights).ravel()


def label(axes: Axes, title: str) -> None:
    axes.set_title(title, size=10, parse_math=False)
    axes.set_axis_off()


def draw_strokes(axes: Axes, strengths: np.ndarray, angles: np.ndarray) -> None:
    """(orientations, rows, columns) as white strokes on black, at angles clockwise from level."""
    axes.imshow(np.zeros((1, 1, 3)), extent=(0, strengths.shape[2], strengths.shape[1], 0))
    opacity = (strengths / max(np.percentile(strengths, 99.5), 1e-9)).clip(0, 1) ** 2
    orientation, row, column = np.nonzero(opacity > 0.05)
    middle, angle = np.c_[column, row] + 0.5, angles[orientation]
    half = np.c_[np.cos(angle), np.sin(angle)] * 0.48
    colours = np.c_[np.ones((len(row), 3)), opacity[opacity > 0.05]]
    width = min(40 / max(strengths.shape[1:]), 1.6)
    strokes = list(np.stack([middle - half, middle + half], 1))
    axes.add_collection(LineCollection(strokes, colors=colours, linewidths=width))


def draw_model(
    model: WindowDetector, image: np.ndarray | None, draw_hog_cells: DrawCells
) -> Figure:
    scorers: Any = model.scorers[:_MOST_CLASSES]
    heights = [3.0] if image is None else [3.0, 4 * min(image.shape[0] / image.shape[1], 1.3) + 0.4]
    figure, parts = stacked(12 if len(heights) > 1 else 4 * len(scorers), heights)
    panels = parts[0].subplots(1, 2 * len(scorers)).reshape(-1, 2)
    for scorer, pair in zip(scorers, panels, strict=True):
        for axes, sign, word in zip(pair, (1, -1), ("for", "against"), strict=True):
            draw_hog_cells(axes, sign * scorer.weights)
            label(axes, f"{word} {model.class_names[scorer.class_id]}")
    if image is not None:
        _draw_picture(parts[1], model, image, draw_hog_cells)
    return figure


def _draw_picture(
    place: SubFigure, model: WindowDetector, image: np.ndarray, draw_hog_cells: DrawCells
) -> None:
    """The maps are those of the level at which the best candidate fills its window."""
    found, features = model.detect(image, min_confidence=0), model.features
    scorer: Any = model.scorers[found.class_id[0] if len(found) else 0]
    fitting = _MOST_CELLS * features.cell / max(image.shape[:2])
    scale = scorer.window.size * features.cell / found.size[0] if len(found) else fitting
    pad = scorer.window.columns // 2 + 1, scorer.window.rows // 2 + 1
    source = features.source(features.planes(image))
    left, middle, right = place.subplots(1, 3)
    left.imshow(annotate(image, found[found.confidence >= model.threshold]))
    draw_hog_cells(middle, source.level(min(scale, 2 * fitting), (1, 1)))
    right.imshow(scorer.respond(source.level(scale, pad)), cmap="magma")
    titles = "detections", "feature map", "response at the best candidate's size"
    for axes, title in zip((left, middle, right), titles, strict=True):
        label(axes, title)


def draw_hog_cells(axes: Axes, cells: np.ndarray) -> None:
    """A stroke along the edge that each bin stands for, summed over a block's four cells."""
    strengths = cells.clip(0).reshape(4, -1, *cells.shape[1:]).sum(0)
    gradients = (np.arange(len(strengths)) + 0.5) * np.pi / len(strengths)
    draw_strokes(axes, strengths, gradients + np.pi / 2)
