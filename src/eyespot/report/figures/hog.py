"""A HOG model's template; given a picture, its feature map and the template's response."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eyespot.report.figures.responses import draw_model, draw_strokes
from eyespot.scanning.window_detector import WindowDetector


def draw_cells(axes: Axes, cells: np.ndarray) -> None:
    """A stroke along the edge that each bin stands for, summed over a block's four cells."""
    strengths = cells.clip(0).reshape(4, -1, *cells.shape[1:]).sum(0)
    gradients = (np.arange(len(strengths)) + 0.5) * np.pi / len(strengths)
    draw_strokes(axes, strengths, gradients + np.pi / 2)


def draw(model: WindowDetector, image: np.ndarray | None) -> Figure:
    return draw_model(model, image, draw_cells)
