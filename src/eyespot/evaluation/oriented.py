"""The figures of oriented bounding boxes: AP50 by turned overlap, and the error of the axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.evaluation.matching import assign, outcomes, outlines
from eyespot.ops.turned import axis_errors


class OrientedRows(NamedTuple):
    """For each detection, its outcome by turned overlap and the error of its axis in degrees.

    The error is NaN unless its upright box matches a label. Matching by turned overlap would
    leave out just those whose axis is far off.
    """

    outcome: np.ndarray
    axis_error: np.ndarray


def oriented_rows(
    detections: Sequence[Detections], labels: Sequence[Detections], assigned: Sequence[np.ndarray]
) -> OrientedRows | None:
    """Those of all pictures in turn, given the upright matches; None unless both have corners."""
    for side in (detections, labels):
        if not any(len(rows) and rows.corners is not None for rows in side):
            return None
    turned, errors = [], []
    for found, truth, claims in zip(detections, labels, assigned, strict=True):
        turned.append(outcomes(assign(found, truth, [0.5], turned=True)[0]))
        error, matched = np.full(len(found), np.nan), claims >= 0
        error[matched] = axis_errors(outlines(found)[matched], outlines(truth)[claims[matched]])
        errors.append(error)
    return OrientedRows(np.concatenate(turned), np.concatenate(errors))


def median_error(errors: np.ndarray) -> float | None:
    return float(np.median(errors)) if len(errors) else None
