"""The words that vote most and where they put the object; given a picture, the votes cast."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from eyespot.methods.voting.codebook import PATCH
from eyespot.methods.voting.votes import FIRST_PATCH, Votes
from eyespot.ops.suppress import suppress, top_k
from eyespot.output.plots import heading, label, stacked
from eyespot.parts import plots

_WORDS = 6
_ARROWS = 16
_NEIGHBOURS = 0.25
"""Patches one cell apart have more than this IoU, even diagonally."""
_WIDTH = 14


def draw(model: Any, image: np.ndarray | None) -> Figure:
    if image is None:
        figure, (place,) = stacked(_WIDTH, [3.6])
        _draw_strongest_words(place, model, model.scorers[0])
        return figure
    found = model.detect(image, min_confidence=0)
    close = plots.close_up(model, image, found)
    figure, (above, below) = stacked(_WIDTH, [3.6, 3.4])
    if close is None:
        _draw_strongest_words(above, model, model.scorers[0])
        plots.draw_detections(below.subplots(), model, image, found)
        return figure
    heading(below, "Every patch votes, and the votes pile up on an object")
    *panels, last = below.subplots(1, 4)
    words = _draw_votes(panels, close)
    _draw_words(above, model, close.scorer, words)
    plots.draw_detections(last, model, image, found)
    return figure


def _draw_strongest_words(place: SubFigure, model: Any, scorer: Votes) -> None:
    _draw_words(place, model, scorer, top_k(scorer.votes.max((1, 2)), _WORDS))


def _draw_words(place: SubFigure, model: Any, scorer: Votes, words: np.ndarray) -> None:
    """Each word as strokes, over its votes as seen from the patch, which is the square."""
    name = model.class_names[scorer.class_id]
    text = f"A word is a typical patch. From its square, it votes for the centre of the {name}"
    heading(place, text)
    panels = place.subplots(2, len(words), squeeze=False).T
    for number, (word, (above, below)) in enumerate(zip(words, panels, strict=True)):
        plots.draw_filter(above, scorer.codebook.look(word), f"word {word}")
        # A patch at an object's left votes for a centre to its right.
        votes = np.pad(scorer.votes[word, ::-1, ::-1], 1)
        down, across = np.divide(votes.shape, 2)
        below.imshow(votes, cmap="magma", extent=(-across, across, down, -down))
        plots.draw_box(below, np.array([-1, -1, 1, 1]) * PATCH / 2, plots.colour(number))
        label(below, "its votes")


def _draw_votes(panels: list[Axes], close: plots.CloseUp) -> np.ndarray:
    """Returns the words of the best candidate's strongest voters, in the order of their colours."""
    scorer, pyramid, level, image = close.scorer, close.pyramid, close.level, close.image
    words, scores = scorer.tally(pyramid[level], pyramid.scale(level))
    corner = np.array([close.hit.column[0], close.hit.row[0]])
    half = np.array([scorer.window.columns, scorer.window.rows]) / 2
    last_place = np.array(scorer.votes.shape[:0:-1]) - 1
    tally = close.on_level(scores, FIRST_PATCH - last_place + half, corner + half)
    tally.draw(panels[2], image, "the sum of all patches' votes")

    places = np.indices(last_place + 1).reshape(2, -1).T
    patches = places + corner - FIRST_PATCH
    inside = ((patches >= 0) & (patches < words.shape[::-1])).all(1)
    places, patches = places[inside], patches[inside]
    own = words[patches[:, 1], patches[:, 0]]
    votes = scorer.votes[own, places[:, 1], places[:, 0]]
    cells = (patches + FIRST_PATCH)[:, None] + [[0], [PATCH]]
    boxes = pyramid.to_pixels(np.full(len(cells), level), cells)
    # Neighbouring patches say much the same, and would hide each other.
    strongest = suppress(boxes.reshape(-1, 4), votes, overlap=_NEIGHBOURS)[:_ARROWS]
    plots.draw_picture(panels[0], image, "patches that took the words above")
    for number, voter in enumerate(strongest[:_WORDS]):
        plots.draw_box(panels[0], boxes[voter].ravel(), plots.colour(number))
    plots.draw_picture(panels[1], image // 2, "the strongest votes for the best candidate")
    for number, voter in enumerate(strongest):
        start, width = boxes[voter].mean(0), 3 * votes[voter] / max(votes.max(), 1e-9)
        color = plots.colour(number) if number < _WORDS else "white"
        style = {"arrowstyle": "-|>", "color": color, "lw": width, "shrinkA": 0, "shrinkB": 5}
        above_weaker = _ARROWS - number + 2
        panels[1].annotate("", tuple(tally.mark), start, arrowprops=style, zorder=above_weaker)
        panels[1].plot(*start, "o", color=color, markersize=4)
    return np.asarray(own[strongest[:_WORDS]])
