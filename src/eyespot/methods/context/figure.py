"""Where in the picture, and at what height, context expects each class."""

import numpy as np
from matplotlib.figure import Figure

from eyespot.methods.context.cues import place_cues
from eyespot.methods.context.model import ContextDetector

_MOST_CLASSES, _POINTS = 4, 40


def draw(model: ContextDetector, image: np.ndarray | None) -> Figure:
    names = model.class_names[:_MOST_CLASSES]
    figure = Figure(figsize=(5.5 * len(names), 4), layout="constrained")
    y, x = np.mgrid[0 : 1 : _POINTS * 1j, 0 : 1 : _POINTS * 1j]
    feet = np.c_[x.ravel(), y.ravel(), np.ones(x.size)]
    places, extent = place_cues(feet), (0, 1, 1, 0)
    for n, axes in enumerate(figure.subplots(1, len(names), squeeze=False).ravel()):
        shift = (places * model.weights[n, -1 - places.shape[1] : -1]).sum(1).reshape(x.shape)
        limit = max(abs(shift).max(), 0.1)
        if image is not None:
            axes.imshow(image, extent=extent)
        style = {"cmap": "coolwarm", "alpha": 0.6, "vmin": -limit, "vmax": limit, "aspect": 0.75}
        figure.colorbar(axes.imshow(shift, extent=extent, **style), label="log odds added")
        heights = (feet * model.grounds[n]).sum(1).reshape(x.shape)
        axes.clabel(axes.contour(x, y, heights, 5, colors="black", linewidths=0.8))
        axes.set_title(
            f"{names[n]}: where it stands, and its height there", size=10, parse_math=False
        )
    return figure
