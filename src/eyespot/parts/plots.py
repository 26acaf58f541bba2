"""What the figures of part models share: filters, a close-up of the best hit, and its maps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.patches import Rectangle

from eyespot.detections import Detections
from eyespot.detector import SearchOptions
from eyespot.features.fhog import STEPS, TEXTURE
from eyespot.ops.boxes import around, centres, iou, sides
from eyespot.output.drawing import annotate
from eyespot.output.plots import draw_strokes, heading, label
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Hits
from eyespot.scanning.window_detector import WindowDetector

MOST_COLUMNS = 8
"""Of parts in a figure."""

_CLOSE_UP = 1.8
"""The side of a close-up, over the longer side of its object."""
_SIZE_SLACK = 2.5
"""How far the size that a hit was searched at may be from that of its box."""
_SAME_OBJECT = 0.3
_DARKEST_PERCENTILE = 30


def colour(part: int) -> str:
    """The same in every panel. Grey, the eighth of the usual colours, would not show."""
    return ("C0", "C1", "C2", "C3", "C4", "C6", "C8", "C9")[part % MOST_COLUMNS]


def draw_filter(axes: Axes, weights: np.ndarray, title: str) -> None:
    """The edges that (rows, columns, 32) weights favour."""
    favoured = (weights * STEPS)[..., :TEXTURE].clip(0)
    by_orientation = favoured.reshape(*weights.shape[:2], 3, 9).sum(2)
    draw_strokes(axes, by_orientation.transpose(2, 0, 1), np.arange(9) * np.pi / 9 + np.pi / 2)
    label(axes, title)


def paste(blocks: np.ndarray, corners: np.ndarray, size: Any) -> np.ndarray:
    """(N, rows, columns, ...) blocks at (N, 2) x and y, on zeros at least that wide and high."""
    width, height = np.maximum(size, corners.max(0, initial=0) + blocks.shape[2:0:-1])
    canvas = np.zeros((height, width, *blocks.shape[3:]))
    for block, (x, y) in zip(blocks, corners, strict=True):
        place = canvas[y : y + block.shape[0], x : x + block.shape[1]]
        np.maximum(place, block, out=place)
    return canvas


def draw_detections(axes: Axes, model: Any, image: np.ndarray, found: Detections) -> None:
    """`found` has the candidates of any confidence."""
    sure = found[found.confidence >= model.threshold]
    axes.imshow(annotate(image, sure or found[:1], skeleton=getattr(model, "skeleton", ())))
    label(axes, "detections" if sure or not found else "no detection; the best candidate")


def draw_box(axes: Axes, box: np.ndarray, color: str) -> None:
    axes.add_patch(Rectangle(tuple(box[:2]), *(box[2:] - box[:2]), fill=False, color=color, lw=1.5))


def draw_picture(axes: Axes, image: np.ndarray, title: str, **options: Any) -> None:
    """With pixels' corners at whole numbers, as boxes have them. Later drawing keeps the frame."""
    axes.imshow(image, extent=(0, image.shape[1], image.shape[0], 0), **options)
    axes.set_autoscale_on(False)
    label(axes, title)


def crop_around(image: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The surroundings of a box, and x and y of their corner."""
    (square,) = around(centres(box[None]), np.full((1, 2), _CLOSE_UP * sides(box[None]).max()))
    left, top, right, bottom = np.rint(square).astype(int).clip((0, 0, 1, 1))
    left, top = min(left, image.shape[1] - 1), min(top, len(image) - 1)
    return image[top:bottom, left:right], np.array([left, top])


class CloseUp(NamedTuple):
    """The surroundings of a detection, scanned again, and the one hit that stands for it."""

    image: np.ndarray
    pyramid: Pyramid
    scorer: Any
    hit: Hits

    @property
    def level(self) -> int:
        return int(self.hit.level[0])

    def on_level(
        self, scores: np.ndarray, first: Any, mark: Any, level: int | None = None
    ) -> "ScoreMap":
        """Scores whose first place stands for `first`, in the columns and rows of a level's map."""
        levels = np.array([self.level if level is None else level])
        points = np.array([[first, np.add(first, 1), mark]], float)
        origin, diagonal, marked = self.pyramid.to_pixels(levels, points)[0]
        return ScoreMap(scores, origin, diagonal - origin, marked)


def close_up(model: WindowDetector, image: np.ndarray, found: Detections) -> CloseUp | None:
    """Of the best of the candidates, if there is any. A whole picture's maps may be huge."""
    if not len(found):
        return None
    crop, corner = crop_around(image, found.xyxy[0])
    best, pyramid = found[:1].moved(shift=-corner), model.pyramid(model.planes(crop))
    usual = model.limits(image.shape[1], len(image), SearchOptions())
    size = float(best.size[0])
    limits = [(max(low, size / _SIZE_SLACK), size * _SIZE_SLACK) for low, _ in usual]
    choices = []
    for scorer, hits in zip(model.scorers, model.scan(pyramid, limits), strict=True):
        if len(hits):
            own = scorer.locate(pyramid, hits)
            same = (iou(own.xyxy, best.xyxy)[:, 0] > _SAME_OBJECT) & (own.class_id == best.class_id)
            choices += [CloseUp(crop, pyramid, scorer, hits[[row]]) for row in np.flatnonzero(same)]
    return max(choices, key=lambda choice: choice.hit.score[0], default=None)


class ScoreMap(NamedTuple):
    """Scores over a picture. The other fields are x and y in its pixels.

    Attributes:
        origin: of the first score, and `step` to the next.
        mark: where the best candidate takes its score from.
    """

    scores: np.ndarray
    origin: np.ndarray
    step: np.ndarray
    mark: np.ndarray

    def draw(self, axes: Axes, image: np.ndarray, title: str, frame: str | None = None) -> None:
        """Bright is high. Each map has its own scale."""
        left, top = self.origin - self.step / 2
        right, bottom = self.origin + self.step * (np.array(self.scores.shape[::-1]) - 0.5)
        possible = self.scores[np.isfinite(self.scores)]
        low, high = np.percentile(possible, [_DARKEST_PERCENTILE, 100])
        draw_picture(axes, image * 0, title)
        extent = left, right, bottom, top
        axes.imshow(self.scores, "magma", vmin=low, vmax=high, extent=extent, interpolation="none")
        axes.plot(*self.mark, "o", markersize=13, markerfacecolor="none", color="cyan")
        if frame:
            outline = Rectangle(
                (0, 0), 1, 1, transform=axes.transAxes, fill=False, color=frame, lw=5
            )
            axes.add_patch(outline)


def draw_row(
    place: SubFigure, text: str, image: np.ndarray, maps: Sequence[tuple[str, ScoreMap]]
) -> Axes:
    """A titled map for each part, in the columns of `draw_sum`; the first column is returned."""
    heading(place, text)
    first, *panels, last = place.subplots(1, len(maps) + 2)
    for part, (axes, (title, own)) in enumerate(zip(panels, maps, strict=True)):
        own.draw(axes, image, title, colour(part))
    for axes in (first, last):
        axes.set_axis_off()
    return first


def draw_sum(
    place: SubFigure,
    image: np.ndarray,
    root: ScoreMap,
    transformed: Sequence[np.ndarray],
    total: np.ndarray,
    transform: str = "distance transform",
) -> None:
    """The root's response, plus each part's distance transform, is the score; all on its grid."""
    heading(place, f"A {transform} lets each part stray at a cost, and moves its map to the root")
    first, *panels, last = place.subplots(1, len(transformed) + 2)
    root.draw(first, image, "root's response")
    for part, (axes, scores) in enumerate(zip(panels, transformed, strict=True)):
        root._replace(scores=scores).draw(axes, image, "+ transformed", colour(part))
    root._replace(scores=total).draw(last, image, "= sum")


def row_height(image: np.ndarray, columns: int, width: float) -> float:
    """In inches, for so many panels of this picture across a figure, with their headings."""
    return min(width / columns * len(image) / image.shape[1], 2.6) + 0.65
