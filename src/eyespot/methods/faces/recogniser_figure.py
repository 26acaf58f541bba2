"""Where in the face each person's template lies; given a picture, its aligned face and answer."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from eyespot.methods.faces.classifier import FaceClassifier
from eyespot.methods.faces.descent import MEAN
from eyespot.methods.faces.description import IDENTITY
from eyespot.methods.faces.recogniser import FaceRecogniser

_COLUMNS, _MOST = 6, 17


def draw(model: FaceRecogniser, image: np.ndarray | None) -> Figure:
    pairs = zip(model.class_names, model.templates[:_MOST], strict=False)
    return draw_maps(model, {name: IDENTITY.spread(row**2) for name, row in pairs}, image)


def draw_maps(
    model: FaceClassifier, maps: Mapping[str, np.ndarray], image: np.ndarray | None
) -> Figure:
    """Maps of the aligned view, each with the five landmarks."""
    tiles = [(name, each, MEAN, "magma") for name, each in maps.items()][:_MOST]
    if image is not None and (face := model.subject(image)):
        answer = model.decide(model.judge(face))
        title = f"{answer.class_name} ({answer.confidence:.2f})"
        tiles.append((title, face.view.grey, face.points, "gray"))
    columns, rows = min(len(tiles), _COLUMNS), -(-len(tiles) // _COLUMNS)
    figure = Figure(figsize=(1.7 * columns, 1.9 * rows), layout="constrained")
    for place, (title, picture, points, colours) in enumerate(tiles, 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.imshow(picture, cmap=colours)
        axes.scatter(points.real - 0.5, points.imag - 0.5, 6, "lime")
        axes.set_title(title, fontsize=9, parse_math=False)
        axes.set(xlim=(16, 96), ylim=(96, 16), xticks=[], yticks=[])
    return figure
