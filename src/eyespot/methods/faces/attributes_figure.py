"""Where in the face the trees look; given a picture, its aligned face and answer."""

import numpy as np
from matplotlib.figure import Figure

from eyespot.methods.faces.attributes import LAYOUT, AttributeClassifier
from eyespot.methods.faces.recogniser_figure import draw_bars, draw_maps


def draw(model: AttributeClassifier, image: np.ndarray | None) -> Figure:
    maps = {}
    for name, trees in zip(
        model.class_names[-len(model.ensembles) :], model.ensembles, strict=True
    ):
        # A node that splits nothing has the highest threshold.
        votes = (trees.leaves.var(1, keepdims=True) * (trees.thresholds[:, 1:] < 255)).ravel()
        maps[name] = LAYOUT.spread(np.bincount(trees.features[:, 1:].ravel(), votes, LAYOUT.length))
    face = None if image is None else model.subject(image)
    figure, bars = draw_maps(model, maps, "where the trees look, in the aligned face", face)
    if face and bars:
        draw_bars(bars, model, model.judge(face), "probability of each class")
    return figure
