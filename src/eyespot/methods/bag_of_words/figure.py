"""The words that speak most for each class, and the answer for a picture with its grounds."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from eyespot.features.codes import decode
from eyespot.features.embedding import SIDES, Embedder
from eyespot.methods.bag_of_words.model import BagOfWords
from eyespot.methods.bag_of_words.words import pyramid_length
from eyespot.ops.grey import to_grey
from eyespot.output.plots import label

_MOST_CLASSES = 16
_WORDS = 8


def draw(model: BagOfWords, image: np.ndarray | None) -> Figure:
    names = model.class_names[:_MOST_CLASSES]
    panels = 1 if image is None else 3 if model.embedder else 2
    figure = Figure((1 + 4 * panels, 1.2 + 0.3 * max(len(names), 8)), layout="constrained")
    words, *rest = figure.subplots(1, panels, squeeze=False)[0]
    # The features begin with the words of the whole picture. Two classes share one column.
    gains = model.learner.estimator.weights[0] * model.learner.scale[:, None]
    gains = gains if gains.shape[1] > 1 else gains * [-1, 1]
    for row in range(len(names)):
        telling = np.argsort(-gains[: len(model.vocabulary), row])[:_WORDS]
        _draw_words(words, decode(model.vocabulary.words[telling]), row)
    words.set(xlim=(0, 5 * _WORDS), ylim=(5 * len(names), 0), xticks=[], aspect="equal")
    words.set_title("the words that speak most for each class", size=10)
    words.set_yticks(5 * np.arange(len(names)) + 2.5, names, parse_math=False)
    if image is not None:
        chances = model.probabilities(image)
        best = int(chances.argmax())
        rest[0].imshow(image)
        label(rest[0], f"{model.class_names[best]}: {chances[best]:.2f}")
        if model.embedder:
            start = pyramid_length(len(model.vocabulary), model.mirror)
            _draw_activation(rest[1], model.embedder, gains[start:, best], image)
            label(rest[1], f"where the pretrained features see {model.class_names[best]}")
    return figure


def _draw_activation(axes: Axes, embedder: Embedder, gains: np.ndarray, image: np.ndarray) -> None:
    """The class activation map (Zhou et al. 2016): each cell's part in the score of their mean."""
    cells = embedder.final_map(image, SIDES[0])
    extent = 0, image.shape[1], image.shape[0], 0
    axes.imshow(to_grey(image), cmap="gray", extent=extent)
    scores = cells @ gains[: cells.shape[2]]
    axes.imshow(scores, cmap="magma", alpha=0.6, extent=extent, interpolation="bicubic")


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
