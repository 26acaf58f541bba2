"""Each view's root, its parts and what it costs to move them; given a picture, the detections."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from eyespot.methods.dpm.component import Component
from eyespot.output.plots import label
from eyespot.parts.plots import draw_detections, draw_filter, paste

_MOST_VIEWS = 8


def draw(model: Any, image: np.ndarray | None) -> Figure:
    every = _views(model)
    views = every[:_MOST_VIEWS]
    figure = Figure(figsize=(7 if image is None else 13, 3 * len(views) + 1), layout="constrained")
    if len(views) < len(every):
        figure.suptitle(f"{len(views)} of {len(every)} views")
    halves = figure.subfigures(1, 1 if image is None else 2, squeeze=False).ravel()
    for (name, view), row in zip(
        views, halves[0].subplots(len(views), 3, squeeze=False), strict=True
    ):
        size = np.multiply(view.size, 2)
        draw_filter(row[0], view.root, f"{name}: root")
        draw_filter(row[1], paste(view.parts, view.anchors, size), "parts")
        _draw_costs(row[2], view)
        for axes in row[1:]:
            axes.set(xlim=(0, size[0]), ylim=(size[1], 0))
            for anchor in view.anchors:
                axes.add_patch(Rectangle(anchor, *view.parts.shape[2:0:-1], fill=False, color="C0"))
    if image is not None:
        draw_detections(halves[1].subplots(), model, image)
    return figure


def _views(model: Any) -> list[tuple[str, Component]]:
    """One of each mirrored pair, with the classes taking turns."""
    views: list[tuple[str, Component]] = []
    for scorer in model.scorers:
        for class_id, view in zip(scorer.classes, scorer.components, strict=True):
            if not (views and np.array_equal(views[-1][1].mirrored().root, view.root)):
                views.append((model.class_names[class_id], view))
    names = [name for name, _ in views]
    return [views[n] for n in sorted(range(len(views)), key=lambda n: names[:n].count(names[n]))]


def _draw_costs(axes: Axes, view: Component) -> None:
    """Each part's square shows the cost of moving its centre there; darker is cheaper."""
    height, width = view.parts.shape[1:3]
    dy, dx = np.ogrid[-height / 2 : height / 2 : 25j, -width / 2 : width / 2 : 25j]
    costs = [(xx * dx + x) * dx + (yy * dy + y) * dy for xx, x, yy, y in view.springs]
    for cost, (x, y) in zip(costs, view.anchors, strict=True):
        axes.imshow(cost, "gray", vmin=0, vmax=np.max(costs), extent=(x, x + width, y + height, y))
    label(axes, "deformation costs")
