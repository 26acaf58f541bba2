"""The words that vote most and where they put the object; given a picture, the votes cast."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from eyespot.output.plots import label
from eyespot.parts.plots import draw_detections, draw_filter

_WORDS = 8


def draw(model: Any, image: np.ndarray | None) -> Figure:
    found = None if image is None else model.detect(image, min_confidence=0)
    scorer = model.scorers[found.class_id[0] if found else 0]
    figure = Figure(figsize=(12, 3 if image is None else 7), layout="constrained")
    rows = figure.subfigures(1 if image is None else 2, squeeze=False).ravel()
    strongest = np.argsort(-scorer.votes.max((1, 2)))[:_WORDS]
    for word, (above, below) in zip(
        strongest, rows[0].subplots(2, len(strongest), squeeze=False).T, strict=True
    ):
        draw_filter(above, scorer.codebook.look(word), f"word {word}")
        below.imshow(scorer.votes[word], cmap="magma")
        label(below, f"on the {model.class_names[scorer.class_id]}")
    if image is not None:
        left, right = rows[1].subplots(1, 2)
        draw_detections(left, model, image)
        pyramid = model.pyramid(model.features.planes(image))
        size = found.size[0] if found else max(image.shape[:2]) / 4
        scale = scorer.window.size * model.features.cell / size
        right.imshow(scorer.tally(pyramid.source.level(scale, pyramid.pad))[1], cmap="magma")
        label(right, "votes at the best candidate's size")
    return figure
