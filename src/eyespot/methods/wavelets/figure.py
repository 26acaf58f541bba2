"""A wavelet model's linear template; given a picture, its coefficients and the response."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eyespot.output.plots import draw_model
from eyespot.scanning.window_detector import WindowDetector


def _draw_cells(axes: Axes, cells: np.ndarray) -> None:
    """Upright edges are red, level ones green and corners blue."""
    colours = cells.clip(0).reshape(-1, 3, *cells.shape[1:]).sum(0).transpose(1, 2, 0)
    axes.imshow((colours / max(colours.max(), 1e-9)) ** 2)


def draw(model: WindowDetector, image: np.ndarray | None) -> Figure:
    return draw_model(model, image, _draw_cells)
