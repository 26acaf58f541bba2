"""The figure of a linear template: how it scores one window, and then every window."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from eyespot.detections import Detections
from eyespot.output.drawing import annotate
from eyespot.output.plots import crop, heading, label, stacked
from eyespot.scanning.window_detector import WindowDetector

_MOST_CLASSES = 4
_MOST_CELLS = 90
"""Along a drawn map's longer side."""
_INCHES = 12


class CellStyle(NamedTuple):
    """How to `draw` (channels, rows, columns) cells, and what they are called."""

    draw: Callable[[Axes, np.ndarray], None]
    name: str


def draw_template(
    model: WindowDetector, image: np.ndarray | None, style: CellStyle, *, spare: float = 0
) -> tuple[Figure, SubFigure | None]:
    """The figure, and a last row of `spare` inches for the method's own use."""
    heights = [3.0]
    if image is not None:
        heights.append(_INCHES / 3 * min(image.shape[0] / image.shape[1], 1.3) + 0.7)
    figure, rows = stacked(_INCHES, [*heights, spare] if spare else heights)
    found = Detections() if image is None else model.detect(image, min_confidence=0)
    if image is not None and len(found):
        _draw_window(rows[0], model, image, found[:1], style)
    else:
        _draw_weights(rows[0], model, style)
    if image is not None:
        _draw_scan(rows[1], model, image, found, style)
    return figure, rows[-1] if spare else None


def _draw_pair(panels: np.ndarray, model: WindowDetector, scorer: Any, style: CellStyle) -> None:
    for axes, sign, word in zip(panels, (1, -1), ("for", "against"), strict=True):
        style.draw(axes, sign * scorer.weights)
        label(axes, f"weights {word} {model.class_names[scorer.class_id]}")


def _draw_weights(row: SubFigure, model: WindowDetector, style: CellStyle) -> None:
    heading(row, f"The template: a weight for each of a window's {style.name}")
    scorers = model.scorers[:_MOST_CLASSES]
    for scorer, pair in zip(scorers, row.subplots(1, 2 * len(scorers)).reshape(-1, 2), strict=True):
        _draw_pair(pair, model, scorer, style)


def _draw_window(
    row: SubFigure, model: WindowDetector, image: np.ndarray, best: Detections, style: CellStyle
) -> None:
    heading(row, f"One window's score: its {style.name}, times the template's weights")
    scorer: Any = model.scorers[best.class_id[0]]
    window, region = scorer.window, scorer.window.regions(best.xyxy.astype(float))
    source = model.features.source(model.planes(image))
    cells = source.windows(region, window.rows, window.columns)[0]
    shares = (cells * scorer.weights).sum(0)
    panels, limit = row.subplots(1, 5), max(abs(shares).max(), 1e-9)
    panels[0].imshow(crop(image, region[0]))
    label(panels[0], "the best candidate")
    style.draw(panels[1], cells)
    label(panels[1], "its features")
    _draw_pair(panels[2:4], model, scorer, style)
    panels[4].imshow(shares, cmap="coolwarm", vmin=-limit, vmax=limit)
    label(panels[4], f"products (red is for)\nsum and bias: {shares.sum() + scorer.bias:+.1f}")


def _draw_scan(
    row: SubFigure, model: WindowDetector, image: np.ndarray, found: Detections, style: CellStyle
) -> None:
    """The maps are those of the level at which the best candidate fills its window."""
    heading(row, "The template slides over the picture, at every size")
    features = model.features
    scorer: Any = model.scorers[found.class_id[0] if len(found) else 0]
    fitting = _MOST_CELLS * features.cell / max(image.shape[:2])
    scale = scorer.window.size * features.cell / found.size[0] if len(found) else fitting
    pad = scorer.window.columns // 2 + 1, scorer.window.rows // 2 + 1
    source = features.source(features.planes(image))
    left, middle, right = row.subplots(1, 3)
    style.draw(left, source.level(min(scale, 2 * fitting), (1, 1)))
    label(left, "1. the picture's features")
    middle.imshow(scorer.respond(source.level(scale, pad)), cmap="magma")
    label(middle, "2. each window's score at one size (bright is high)")
    right.imshow(annotate(image, found[found.confidence >= model.threshold]))
    label(right, "3. the detections")
