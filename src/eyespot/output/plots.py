"""What the methods' figures share: their layout, titles, crops and strokes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure

from eyespot.ops.boxes import centres, sides
from eyespot.ops.grey import to_planes
from eyespot.ops.warp import placing, warp


def stacked(width: float, heights: Sequence[float]) -> tuple[Figure, np.ndarray]:
    """A figure of rows with these heights in inches, and a subfigure for each row."""
    figure = Figure(figsize=(width, sum(heights)), layout="constrained")
    return figure, figure.subfigures(len(heights), squeeze=False, height_ratios=heights).ravel()


def label(axes: Axes, title: str) -> None:
    axes.set_title(title, size=10, parse_math=False)
    axes.set_axis_off()


def heading(row: SubFigure, text: str) -> None:
    row.suptitle(text, weight="bold", size=11, parse_math=False)


def crop(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The part of an RGB picture in a box, with the picture's edges repeated where it ends."""
    width, height = np.ceil(sides(box[None])[0]).clip(1).astype(int).tolist()
    matrix = placing(centres(box[None]), 1, 0, width, height)
    return warp(to_planes(image), matrix, width, height)[:, 0].transpose(1, 2, 0)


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


def draw_hog_cells(axes: Axes, cells: np.ndarray) -> None:
    """A stroke along the edge that each bin stands for, summed over a block's four cells."""
    strengths = cells.clip(0).reshape(4, -1, *cells.shape[1:]).sum(0)
    gradients = (np.arange(len(strengths)) + 0.5) * np.pi / len(strengths)
    draw_strokes(axes, strengths, gradients + np.pi / 2)
