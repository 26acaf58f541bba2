"""The colours of a segmenter's class; given a picture, its probability map and its mask."""

import numpy as np
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure

from eyespot.methods.segmenter.model import Segmenter

_BRIGHTNESS = (0.3, 0.6, 0.9)


def draw(model: Segmenter, image: np.ndarray | None) -> Figure:
    figure = Figure(figsize=(9, 2.6 if image is None else 5.6), layout="constrained")
    panels = figure.subplots(1 if image is None else 2, 3, squeeze=False)
    # Red, where most skin lies, is in the middle.
    hue, saturation = np.meshgrid(np.linspace(-0.5, 0.5, 240) % 1, np.linspace(1, 0, 160))
    for axes, value in zip(panels[0], _BRIGHTNESS, strict=True):
        colours = hsv_to_rgb(np.dstack([hue, saturation, np.full_like(hue, value)]))
        chart = (colours * 255).astype(np.uint8)
        chance = model.probability(chart)
        axes.imshow(chart)
        if chance.min() < model.threshold < chance.max():
            axes.contour(chance, [model.threshold], colors="white", linewidths=1)
        axes.set(title=f"brightness {value}", xlabel="hue", ylabel="saturation")
    if image is not None:
        views = {"picture": image, "probability by colour": model.probability(image)}
        views["mask"] = model.segment(image)
        for axes, (title, view) in zip(panels[1], views.items(), strict=True):
            axes.imshow(view, cmap="gray", vmin=0, vmax=1)
            axes.set_title(title)
    for axes in panels.flat:
        axes.set(xticks=[], yticks=[])
    return figure
