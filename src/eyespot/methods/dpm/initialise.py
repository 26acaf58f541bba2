"""Where the training of a deformable model starts: views by aspect, a facing, and parts."""

from dataclasses import replace

import numpy as np

from eyespot.features.fhog import STEPS, mirrored
from eyespot.methods.dpm.component import LONGEST_PART, LONGEST_ROOT, Component
from eyespot.ops.boxes import sides
from eyespot.parts.cache import typical_response
from eyespot.training.windows import Shape

_ROOT_CELLS = 8, 90**0.5
"""The range of a root's size. Chosen on a third of INRIA's and VOC's training pictures."""
_SHORTEST_ROOT = LONGEST_PART // 2

# These only give the latent SVM a start.
_PART_STRENGTH = 0.25
"""Of a part's weights, against those of the root that it is copied from."""
_SPRING = 0.02
_SHARED_ENERGY = 0.1
"""The share of a cell's energy that is left for each further part that covers it."""
_POWER_STEPS = 20
_SIGN_STEPS = 10


def aspect_groups(boxes: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows of the boxes, in equal groups from tall to wide."""
    width, height = sides(boxes).T
    return np.array_split(np.argsort(width / height, kind="stable"), count)


def root_size(boxes: np.ndarray, cell: int) -> tuple[int, int]:
    """Width and height in cells: the boxes' usual shape, and an area that most of them exceed."""
    shape = Shape.of(boxes, percentile=20)
    return shape.whole_sides(shape.cells(cell, _ROOT_CELLS), (_SHORTEST_ROOT, LONGEST_ROOT))


def facing_one_way(cells: np.ndarray) -> np.ndarray:
    """(N, rows, columns, 32) examples, each mirrored or not so that they agree best.

    The sides follow the main axis of what mirroring changes: power iteration finds it, and
    further steps with signs alone then settle each example on one side.
    """
    flipped = mirrored(cells)
    changes = (cells.astype(np.float32) - flipped).reshape(len(cells), -1)
    # Any start will do that follows no pattern in the examples.
    sides = np.cos(np.arange(len(cells), dtype=np.float32))
    for step in range(_POWER_STEPS + _SIGN_STEPS):
        sides = np.einsum("nd,d->n", changes, np.einsum("nd,n->d", changes, sides))
        sides = sides / (np.abs(sides).max() or 1) if step < _POWER_STEPS else np.sign(sides)
    return np.where(sides[:, None, None, None] < 0, flipped, cells)


def with_parts(component: Component, count: int) -> Component:
    """Put parts where the root's positive weights are strongest, and start them as its copies."""
    from scipy.ndimage import zoom

    fine = zoom(component.root, (2, 2, 1), order=1, mode="nearest", grid_mode=True)
    energy = np.square(np.maximum(fine * STEPS, 0)[..., :-1]).sum(-1)
    side, anchors = LONGEST_PART, np.zeros((count, 2), np.int64)
    cover = np.zeros((count, *energy.shape), bool)
    # Each part is placed in turn, then moved twice to suit the others.
    for part in list(range(count)) * 3:
        cover[part] = False
        free = energy * _SHARED_ENERGY ** cover.sum(0)
        sums = np.lib.stride_tricks.sliding_window_view(free, (side, side)).sum((2, 3))
        y, x = np.unravel_index(sums.argmax(), sums.shape)
        anchors[part], cover[part, y : y + side, x : x + side] = (x, y), True
    parts = np.stack([fine[y : y + side, x : x + side] for x, y in anchors]) * _PART_STRENGTH / 4
    springs = np.tile(np.array([_SPRING, 0, _SPRING, 0], np.float32), (count, 1))
    bias = component.bias - typical_response(parts).sum()
    return replace(
        component, bias=float(bias), parts=parts, anchors=anchors, springs=springs, edges=None
    )
