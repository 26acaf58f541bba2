"""The parts in their most usual pose; given a picture, the best poses and samples of one."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from eyespot.methods.pose.limbs import Limbs
from eyespot.methods.pose.pose_tree import PoseTree
from eyespot.output.plots import label
from eyespot.parts.plots import draw_detections, draw_filter, paste

_SAMPLES = 30


def draw(model: Any, image: np.ndarray | None) -> Figure:
    figure = Figure(figsize=(4 if image is None else 12, 4.5), layout="constrained")
    panels = figure.subplots(1, 1 if image is None else 3, squeeze=False)[0]
    if hasattr(model, "limbs"):
        _draw_limbs(panels[0], model.limbs)
    else:
        _draw_tree(panels[0], model.scorers[0])
    if image is not None:
        draw_detections(panels[1], model, image)
        lines = model.sample(image, _SAMPLES)[:, np.array(model.skeleton)].reshape(-1, 2, 2)
        panels[2].imshow(image)
        panels[2].add_collection(LineCollection(list(lines - 0.5), colors="C1", alpha=0.25))
        label(panels[2], "samples from the posterior")
    return figure


def _draw_tree(axes: Axes, tree: PoseTree) -> None:
    """Each part takes the type with the strongest filter."""
    kinds = tree.filters[..., :27].clip(0).sum((2, 3, 4)).argmax(1)
    corners = np.zeros((len(kinds), 2), int)
    for part, parent in enumerate(tree.parents, 1):
        corners[part] = corners[parent] + tree.springs[part - 1, kinds[part], 4:]
    corners -= corners.min(0)
    draw_filter(axes, paste(tree.filters[np.arange(len(kinds)), kinds], corners, 0), "parts")
    springs = np.stack([corners[1:], corners[tree.parents]], 1) + tree.side / 2
    axes.add_collection(LineCollection(list(springs), colors="C1"))


def _draw_limbs(axes: Axes, limbs: Limbs) -> None:
    points = np.zeros((len(limbs.edges) + 1, 2))
    angles = limbs.directions.argmax(1) * 2 * np.pi / limbs.directions.shape[1]
    for (start, end), angle, length, width in zip(
        limbs.edges, angles, limbs.lengths[:, 0], limbs.widths, strict=True
    ):
        cos, sin = np.cos(angle), np.sin(angle)
        points[end] = points[start] + length * np.array([cos, sin])
        corner = points[start] + width / 2 * np.array([sin, -cos])
        axes.add_patch(Rectangle(corner, length, width, angle=np.degrees(angle), alpha=0.4))
    axes.plot(*points.T, "o", color="C1")
    axes.set_aspect("equal")
    axes.invert_yaxis()
    label(axes, "limbs")
