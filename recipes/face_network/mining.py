"""Tell the sampler which faces were hard and where the worst false alarms were."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from . import boxes
from .mosaic import Mosaic, Tile
from .sampler import NO_FACE, Sampler, View
from .targets import Targets

_FALSE_ALARM_SHARE = 0.15  # Of a batch's tiles.


def mine(
    sampler: Sampler,
    mosaics: Sequence[Mosaic],
    outputs: Tensor,
    cells: np.ndarray,
    targets: Targets,
) -> None:
    """Report one batch's results to `sampler`."""
    scores = outputs[..., 4].sigmoid().numpy()
    x, y, _ = cells.T
    alarms = []
    for index, mosaic in enumerate(mosaics):
        left, top, right, bottom = np.array([tile.bounds for tile in mosaic.tiles]).T[..., None]
        inside = (x >= left) & (x < right) & (y >= top) & (y < bottom)
        false_scores = inside * (scores[index] * targets.negative[index])
        positive = targets.positive[index]
        face_boxes, face_scores = targets.boxes[index, positive], scores[index, positive]
        face_centres = boxes.centres(face_boxes)
        for tile, row in zip(mosaic.tiles, false_scores, strict=True):
            cell = row.argmax()
            alarms.append((row[cell], cell, tile))
            if tile.view.face != NO_FACE:
                own = np.abs(face_centres - tile.anchor).sum(1) < 0.5
                if own.any():
                    sampler.report_face(tile.view, face_scores[own].max())
    alarms.sort(key=lambda alarm: -alarm[0])
    for _, cell, tile in alarms[: int(_FALSE_ALARM_SHARE * len(alarms))]:
        sampler.report_false_alarm(_view_of_cell(tile, cells[cell]))


def _view_of_cell(tile: Tile, cell: np.ndarray) -> View:
    centre = np.linalg.solve(tile.transform[:, :2], cell[:2] - tile.transform[:, 2])
    typical_size = 3 * float(cell[2])
    return tile.view._replace(centre=centre, size=typical_size, face=NO_FACE)
