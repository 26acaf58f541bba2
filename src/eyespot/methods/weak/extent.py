"""How far the object reaches beyond the region that gave it away.

The best boxes are laid over each other, with their surroundings. Where the object is, the mean of
their maps differs from that of pictures without it; around it, the backgrounds average out.
"""

from collections.abc import Sequence

import numpy as np

from eyespot._native.threads import parallel_map, serial_libraries
from eyespot.convnet.network import Convnet
from eyespot.io.sample import Sample
from eyespot.methods.weak.crops import cut_crops
from eyespot.ops.boxes import areas, around, centres, offset_by, offsets_to, sides

_SIDE = 160
_SPAN = 2.5
"""The sides of a crop over those of its box."""
_BACKGROUNDS = 48
_ZOOM = 4
# The rest were chosen on the training pictures of the user sets.
_LEVEL = 0.5
"""The object's edge lies this far from the floor of the distances to their top."""
_BLUR = 0.09
"""The share of a box's side by which the maps spread beyond an edge."""
_SMALL = (0.06, 0.12)
"""People leave `_BLUR` around boxes under the first share of a picture, none over the second."""
_OUTWARDS = np.array([-1, -1, 1, 1])


def common_growth(
    backbone: Convnet,
    shown: Sequence[Sample],
    boxes: np.ndarray,
    without: Sequence[Sample],
    rng: np.random.Generator,
) -> np.ndarray:
    """The share of a side by which each edge must move outwards. Each picture has one box."""

    def crops_of(task: tuple[Sample, np.ndarray]) -> np.ndarray:
        crops = cut_crops(task[0], centres(task[1]), _SPAN * sides(task[1]), _SIDE)
        # A cell does not lie in the middle of its pixels; turning the crop over cancels that.
        return np.array(
            [
                [backbone.run_picture(own[:, ::n, ::n])[0][::n, ::n] for n in (1, -1)]
                for own in crops
            ]
        )

    without = without[:_BACKGROUNDS]
    each = -(-_BACKGROUNDS // len(without))
    anywhere = [
        around(rng.random((each, 2)) * own.size, sides(rng.choice(boxes, each))) for own in without
    ]
    objects = np.concatenate(parallel_map(crops_of, zip(shown, boxes[:, None], strict=True)))
    others = np.concatenate(parallel_map(crops_of, zip(without, anywhere, strict=True)))
    return np.maximum(growth_to_cover(_distances(objects, others).mean(0)) - _BLUR, 0)


def grown(boxes: np.ndarray, growth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """With that growth, and the room that people leave, in a picture of this width and height."""
    room = np.interp(np.sqrt(areas(boxes) / np.prod(size)), _SMALL, (_BLUR, 0))
    return offset_by(boxes, _OUTWARDS * (growth + room[:, None])).clip(0, size * 2)


def _distances(objects: np.ndarray, others: np.ndarray) -> np.ndarray:
    """At each cell, the Mahalanobis distance between the means of two stacks of maps."""
    usual = others.mean(0, np.float32)
    cells, gaps = (others - usual).reshape(-1, usual.shape[-1]), objects.mean(0) - usual
    with serial_libraries():
        precision = np.linalg.inv(cells.T @ cells / len(cells) + np.eye(cells.shape[1]))
        return np.asarray(np.sqrt((gaps @ precision * gaps).sum(-1)))


def growth_to_cover(distances: np.ndarray) -> np.ndarray:
    """From the box in the middle of a square map to the high ground that is joined to it."""
    from scipy import ndimage

    fine = ndimage.zoom(distances, _ZOOM, order=1, mode="nearest", grid_mode=True)
    start, end = (round(len(fine) * (1 + sign / _SPAN) / 2) for sign in (-1, 1))
    inside = np.s_[start:end, start:end]
    floor, top = np.median(fine), np.quantile(fine[inside], 0.9)
    if top <= floor:
        return np.zeros(4)
    pieces, _ = ndimage.label(fine > floor + _LEVEL * (top - floor))
    covered = np.isin(pieces, pieces[inside]) & (pieces > 0)
    covered[inside] = True
    rows, columns = np.nonzero(covered)
    bounds = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]])
    return np.asarray(_OUTWARDS * offsets_to(np.array([[start, start, end, end]]), bounds)[0])
