"""The words that speak most for each class, and the answer for a picture."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from eyespot.features.codes import decode
from eyespot.methods.bag_of_words.model import BagOfWords
from eyespot.ops.grey import to_grey

_MOST_CLASSES = 16
_WORDS = 8


def draw(model: BagOfWords, image: np.ndarray | None) -> Figure:
    names = model.class_names[:_MOST_CLASSES]
    figure = Figure(
        (5 if image is None else 9, 1.2 + 0.5 * max(len(names), 4)), layout="constrained"
    )
    words, *rest = figure.subplots(1, 1 if image is None else 2, squeeze=False)[0]
    # The features begin with the words of the whole picture. Two classes share one column.
    gains = (model.learner.estimator.weights[0] * model.learner.scale[:, None])[
        : len(model.vocabulary)
    ]
    gains = gains if gains.shape[1] > 1 else gains * [-1, 1]
    for row in range(len(names)):
        _draw_words(words, decode(model.vocabulary.words[np.argsort(-gains[:, row])[:_WORDS]]), row)
    words.set(title="Telling words, as edges", xticks=[], aspect="equal")
    words.set(xlim=(0, 5 * _WORDS), ylim=(5 * len(names), 0))
    words.set_yticks(5 * np.arange(len(names)) + 2.5, names, parse_math=False)
    if image is not None:
        chances = model.probabilities(to_grey(image))
        title = f"{model.class_names[chances.argmax()]}: {chances.max():.2f}"
        rest[0].imshow(image)
        rest[0].set_title(title, parse_math=False)
        rest[0].set_axis_off()
    return figure


def _draw_words(axes: Axes, descriptors: np.ndarray, row: int) -> None:
    """In each cell, a stroke along each edge direction, as dark as that direction is strong."""
    strengths = descriptors.reshape(-1, 4, 4, 2, 4).astype(float).max(3)
    word, y, x, direction = np.indices(strengths.shape).reshape(4, -1)
    angles = (direction + 0.5) * np.pi / 4
    centres, half = (
        np.c_[5 * word + x + 1, 5 * row + y + 1],
        np.c_[-np.sin(angles), np.cos(angles)] / 2,
    )
    inks = np.c_[np.zeros((len(x), 3)), (strengths.ravel() / strengths.max()) ** 3]
    axes.add_collection(
        LineCollection(list(np.stack([centres - half, centres + half], 1)), colors=inks)
    )
