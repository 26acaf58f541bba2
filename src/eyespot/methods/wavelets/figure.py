"""A wavelet model's linear template at work, and the three wavelets that it measures."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eyespot.output.plots import heading, label
from eyespot.output.template_figure import CellStyle, draw_template
from eyespot.scanning.window_detector import WindowDetector

_WAVELETS = {
    "red: upright edges": [[1, 0], [1, 0]],
    "green: level edges": [[1, 1], [0, 0]],
    "blue: corners": [[1, 0], [0, 1]],
}
_KEY_INCHES = 1.4


def _draw_cells(axes: Axes, cells: np.ndarray) -> None:
    """In the colours of `_WAVELETS`, summed over their sizes."""
    colours = cells.clip(0).reshape(-1, 3, *cells.shape[1:]).sum(0).transpose(1, 2, 0)
    axes.imshow((colours / max(colours.max(), 1e-9)) ** 2)


def draw(model: WindowDetector, image: np.ndarray | None) -> Figure:
    style = CellStyle(_draw_cells, "wavelet strengths")
    figure, key = draw_template(model, image, style, spare=_KEY_INCHES)
    assert key is not None
    heading(key, "A wavelet's strength: how much its light and dark squares differ in the picture")
    for channel, (axes, name) in enumerate(zip(key.subplots(1, 3), _WAVELETS, strict=True)):
        axes.imshow(np.multiply.outer(_WAVELETS[name], np.eye(3)[channel]))
        label(axes, name)
    return figure
