"""A HOG model's template at work, and the colours that speak for and against a candidate."""

import numpy as np
from matplotlib.figure import Figure, SubFigure

from eyespot.features.hog import Hog
from eyespot.methods.hog.colour import ZONES, ColourRescorer, to_rgb
from eyespot.output.plots import draw_hog_cells, heading
from eyespot.output.template_figure import CellStyle, draw_template
from eyespot.scanning.window_detector import WindowDetector

_STYLE = CellStyle(draw_hog_cells, "edge directions")
_COLOUR_INCHES = 2.0


def draw(model: WindowDetector, image: np.ndarray | None) -> Figure:
    rescorers = [each for each in model.refiners if isinstance(each, ColourRescorer)]
    # The bins of a model in LAB are no mixtures of red, green and blue.
    drawable = rescorers and isinstance(model.features, Hog) and model.features.colour != "lab"
    figure, row = draw_template(model, image, _STYLE, spare=_COLOUR_INCHES if drawable else 0)
    if row is not None:
        _draw_colours(row, rescorers[0], model.class_names[rescorers[0].class_id])
    return figure


def _draw_colours(row: SubFigure, rescorer: ColourRescorer, name: str) -> None:
    heading(row, f"A second SVM adds the colours that speak for (up) and against (down) {name}")
    descriptor = rescorer.descriptor
    weights = rescorer.weights[descriptor.layout_length :].reshape(len(ZONES), -1)
    order = np.argsort(-weights[0])
    colours = to_rgb(descriptor.palette[order])
    panels = row.subplots(1, len(ZONES), sharey=True)
    for axes, zone, own in zip(panels, ZONES, weights, strict=True):
        axes.bar(range(len(order)), own[order], 0.9, color=colours, edgecolor="grey", lw=0.3)
        axes.set_title(f"in the box's {zone}", size=10)
        axes.set(xticks=[], yticks=[0])
