"""The mean and the main axes of a general window's descriptor; given a picture, the result."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eyespot.classifier import Classifier
from eyespot.output.drawing import annotate
from eyespot.output.plots import draw_hog_cells, stacked

_MOST_AXES = 5


def _draw_vector(axes: Axes, vector: np.ndarray, name: Any, shape: tuple[int, int]) -> None:
    if name == "hog":
        draw_hog_cells(axes, vector.reshape(-1, *shape))
    elif name in ("pixels", "pca"):
        axes.imshow(vector.reshape(shape), cmap="gray")
    else:
        axes.stairs(vector, fill=True)
    axes.set(xticks=[], yticks=[])


def draw(model: Any, image: np.ndarray | None) -> Figure:
    whole = isinstance(model, Classifier)
    part = model if whole else model.scorers[0]
    grid, learner = model if whole else part.window, part.learner
    name = part.descriptor.name if hasattr(part, "descriptor") else "hog"
    vectors = {"mean of the examples": learner.mean}
    if learner.scale.ndim > 1:
        vectors |= {
            f"component {n + 1}": each for n, each in enumerate(learner.scale.T[:_MOST_AXES])
        }
    heights = [2.2] if image is None else [2.2, 4.5]
    figure, places = stacked(9, heights)
    panels = places[0].subplots(1, len(vectors), squeeze=False).ravel()
    for axes, (title, vector) in zip(panels, vectors.items(), strict=True):
        _draw_vector(axes, vector, name, (grid.rows, grid.columns))
        axes.set_title(title, size=9)
    if image is not None:
        axes = places[1].subplots()
        axes.imshow(image if whole else annotate(image, model.detect(image)))
        axes.set_axis_off()
        if whole:
            answer = model.classify(image)
            axes.set_title(f"{answer.class_name} ({answer.confidence:.2f})", parse_math=False)
    return figure
