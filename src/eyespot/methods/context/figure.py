"""Where in the picture, and at what height, context expects each class; and what that changes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from eyespot.methods.context.cues import place_cues
from eyespot.methods.context.model import ContextDetector
from eyespot.output.drawing import annotate
from eyespot.output.plots import heading, label, stacked

_MOST_CLASSES = 3
_POINTS = 40
"""Along each side of the map of places."""
_POSTS = 6, 4
"""The columns and rows of places at which the expected height is drawn."""
_USUAL_SHAPE = 0.75
"""Height over width, where there is no picture."""


def draw(model: ContextDetector, image: np.ndarray | None) -> Figure:
    count = min(len(model.class_names), _MOST_CLASSES)
    figure, rows = stacked(11, [4.2] if image is None else [4.2, 4.6])
    heading(rows[0], "What the scene leads the model to expect")
    for n, axes in enumerate(rows[0].subplots(1, count, squeeze=False).ravel()):
        _draw_scene(axes, model, n, image)
    if image is not None:
        _draw_change(rows[1], model, image)
    return figure


def _draw_scene(axes: Axes, model: ContextDetector, n: int, image: np.ndarray | None) -> None:
    """What each place adds to a score, in colour, and the height expected there, as posts."""
    y, x = np.mgrid[0 : 1 : _POINTS * 1j, 0 : 1 : _POINTS * 1j]
    places, extent = place_cues(np.c_[x.ravel(), y.ravel()]), (0, 1, 1, 0)
    weights = model.weights[n, -1 - places.shape[1] : -1]
    shift = (places * weights).sum(1).reshape(x.shape)
    limit = max(abs(shift).max(), 0.1)
    if image is not None:
        axes.imshow(image, extent=extent)
    axes.imshow(shift, "coolwarm", alpha=0.5, vmin=-limit, vmax=limit, extent=extent)
    axes.set_aspect(_USUAL_SHAPE if image is None else image.shape[0] / image.shape[1])
    columns, rows = _POSTS
    down, across = np.mgrid[:rows, :columns].reshape(2, -1)
    feet = np.c_[(across + 0.3 + down % 2 * 0.4) / columns, (down + 0.9) / rows, np.ones(len(down))]
    heights = (feet * model.grounds[n]).sum(1).clip(0)
    axes.vlines(feet[:, 0], feet[:, 1] - heights, feet[:, 1], "black", linewidth=2.5)
    axes.plot(feet[:, 0], feet[:, 1], "k_", markersize=9)
    axes.set(xlim=(0, 1), ylim=(1, 0))
    name = model.class_names[n]
    label(axes, f"{name}: likelier where red, rarer where blue,\nand as tall as the posts")


def _draw_change(row: SubFigure, model: ContextDetector, image: np.ndarray) -> None:
    heading(row, "Place, size and neighbours change each box's confidence")
    sizes = {"min_size": model.min_size, "max_size": model.max_size}
    stages = {"the detector alone": model.detector, "with context": model}
    for axes, (title, detector) in zip(row.subplots(1, 2), stages.items(), strict=True):
        axes.imshow(annotate(image, detector.detect(image, **sizes)))
        label(axes, title)
