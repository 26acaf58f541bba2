"""The templates; and in a picture, their copies."""

import numpy as np
from matplotlib.figure import Figure

from eyespot.methods.template.model import TemplateDetector
from eyespot.output.drawing import annotate

_MOST_TEMPLATES = 8


def draw(model: TemplateDetector, image: np.ndarray | None) -> Figure:
    figure = Figure((10, 2.4 if image is None else 8), layout="constrained")
    shown = model.templates[:_MOST_TEMPLATES]
    heights = (1,) if image is None else (1, 3)
    grid = figure.add_gridspec(len(heights), len(shown), height_ratios=heights)
    for column, template in enumerate(shown):
        axes = figure.add_subplot(grid[0, column], xticks=[], yticks=[], facecolor="0.7")
        axes.imshow(template.rgba, interpolation="nearest")
        axes.set_title(model.class_names[template.class_id], fontsize=9, parse_math=False)
    if image is not None:
        found = model.detect(image)
        axes = figure.add_subplot(grid[1, :], title=f"{len(found)} found")
        axes.imshow(annotate(image, found))
        axes.set_axis_off()
    return figure
