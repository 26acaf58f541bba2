"""From a window to its descriptor to the classifier's answer; and what the descriptors are like."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from eyespot.classifier import Classifier
from eyespot.methods.window.classifier import describe
from eyespot.methods.window.descriptors import Descriptor
from eyespot.ops.boxes import sides
from eyespot.output.drawing import annotate
from eyespot.output.plots import crop, draw_hog_cells, heading, label, stacked

_MOST_AXES = 5
_MOST_ANSWERS = 5


def _draw_vector(axes: Axes, vector: np.ndarray, descriptor: Descriptor, grid: Any) -> None:
    if descriptor.name == "hog":
        draw_hog_cells(axes, vector.reshape(-1, grid.rows, grid.columns))
    elif descriptor.name in ("pixels", "pca"):
        axes.imshow(vector.reshape(grid.rows, grid.columns), cmap="gray")
    else:
        axes.stairs(vector.ravel(), fill=True)


def draw(model: Any, image: np.ndarray | None) -> Figure:
    whole = isinstance(model, Classifier)
    part = model if whole else model.scorers[0]
    descriptor = getattr(part, "descriptor", Descriptor("hog"))
    figure, rows = stacked(11, [2.4] if image is None else [4.8, 2.4])
    _draw_examples(rows[-1], part, descriptor, model if whole else part.window)
    if image is not None:
        (_draw_answer if whole else _draw_windows)(rows[0], model, descriptor, image)
    return figure


def _draw_examples(row: SubFigure, part: Any, descriptor: Descriptor, grid: Any) -> None:
    learner, title = part.learner, "The training examples' mean descriptor"
    vectors = {"mean": learner.mean}
    if learner.scale.ndim > 1:
        title += ", and the main ways in which they vary"
        for n, component in enumerate(learner.scale.T[:_MOST_AXES], 1):
            vectors[f"component {n}"] = component
    heading(row, title)
    panels = row.subplots(1, len(vectors), squeeze=False).ravel()
    for axes, (name, vector) in zip(panels, vectors.items(), strict=True):
        _draw_vector(axes, vector, descriptor, grid)
        label(axes, name)


def _draw_answer(row: SubFigure, model: Any, descriptor: Descriptor, image: np.ndarray) -> None:
    heading(row, "The whole picture becomes a descriptor, which a classifier judges")
    left, middle, right = row.subplots(1, 3)
    left.imshow(image)
    label(left, "1. the picture")
    _draw_vector(middle, describe(image, descriptor, model.rows, model.columns), descriptor, model)
    label(middle, "2. its descriptor")
    probabilities = model.probabilities(image)
    best = np.argsort(probabilities)[-_MOST_ANSWERS:]
    right.barh(range(len(best)), probabilities[best])
    right.set_yticks(range(len(best)), [model.class_names[n] for n in best], parse_math=False)
    right.set_title("3. the classifier's probabilities", size=10)
    right.set(xlim=(0, 1), box_aspect=1)


def _draw_windows(row: SubFigure, model: Any, descriptor: Descriptor, image: np.ndarray) -> None:
    """The best candidate, and the window of its size that lies farthest from it."""
    heading(row, "Each window becomes a descriptor, which a classifier judges")
    found = model.detect(image, min_confidence=0)
    left, right = row.subfigures(1, 2, squeeze=False).ravel()
    axes = right.subplots()
    axes.imshow(annotate(image, found[found.confidence >= model.threshold]))
    label(axes, "the detections")
    if not len(found):
        return
    scorer, best = model.scorers[found.class_id[0]], found.xyxy[:1].astype(float)
    room = image.shape[1::-1] - sides(best)[0]
    corner = np.where(best[0, :2] < room / 2, room, 0)
    boxes = {"the best candidate": best[0], "a far corner": np.r_[corner, corner + sides(best)[0]]}
    window, source = scorer.window, model.features.source(model.planes(image))
    for (first, second), (name, box) in zip(left.subplots(2, 2), boxes.items(), strict=True):
        region = window.regions(box[None])
        vector = descriptor.vectors(source.windows(region, window.rows, window.columns))
        first.imshow(crop(image, region[0]))
        label(first, name)
        _draw_vector(second, vector, descriptor, window)
        label(second, f"its descriptor: log odds {scorer.learner.log_odds(vector)[0]:+.1f}")
