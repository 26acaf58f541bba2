"""A HOG model's template; given a picture, its feature map and the template's response."""

import numpy as np
from matplotlib.figure import Figure

from eyespot.output.plots import draw_hog_cells, draw_model
from eyespot.scanning.window_detector import WindowDetector


def draw(model: WindowDetector, image: np.ndarray | None) -> Figure:
    return draw_model(model, image, draw_hog_cells)
