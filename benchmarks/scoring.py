"""The figures of the detection tables, from eyespot's own matching and curves."""

import numpy as np

from eyespot import Detections
from eyespot.evaluation.curves import Curve
from eyespot.evaluation.matching import IGNORED, TRUE, assign, match, outcomes
from eyespot.ops.boxes import around, centres, iou, sides

_OVERLAPS = np.linspace(0.5, 0.95, 10)
_FALSE_ALARMS = 10, 31, 50, 95
"""The counts at which Viola and Jones report their recall."""
_SAME_OBJECT = 0.25


def reshaped(labels, found):
    """The detections, all shifted and stretched alike to suit the labels' idea of a box.

    Sets of faces draw their boxes differently (Mathias et al. 2014). The change is the median one
    between each picture's best detections and the objects that they lie on.
    """
    changes = []
    for truth, own in zip(labels, found, strict=True):
        objects = truth.xyxy[~truth.ignore].astype(float)
        if len(objects) and len(own):
            best = own.xyxy[: len(objects)].astype(float)
            overlaps = iou(best, objects)
            near = overlaps.max(1) > _SAME_OBJECT
            ours, theirs = best[near], objects[overlaps.argmax(1)[near]]
            shifts, stretches = theirs[:, :2] - ours[:, :2], sides(theirs)
            changes += list(np.c_[shifts / sides(ours), stretches / sides(ours)])
    if not changes:
        return found
    shift, stretch = np.median(changes, 0).reshape(2, 2)

    def changed(boxes):
        corner = boxes[:, :2] + shift * sides(boxes)
        return np.c_[corner, corner + stretch * sides(boxes)]

    return [own.replace(xyxy=changed(own.xyxy)) for own in found]


def with_aspect(rows, aspect):
    """Widths become `aspect` times the heights (Dollár et al. 2012). Ignored regions stay."""
    standard = around(centres(rows.xyxy), sides(rows.xyxy)[:, 1:] * (aspect, 1))
    return rows.replace(xyxy=np.where(rows.ignore[:, None], rows.xyxy, standard))


def _outcomes(truth, found):
    """(overlaps, N). At every overlap, a region to ignore excuses what lies half within it."""
    right = outcomes(assign(found, truth[~truth.ignore], _OVERLAPS))
    excused = match(found, truth[truth.ignore]) == IGNORED
    return np.where(excused & (right != TRUE), IGNORED, right)


def figures(labels, found):
    """From one `Detections` of each kind per picture, of one class and best first."""
    results = np.concatenate([_outcomes(*pair) for pair in zip(labels, found, strict=True)], 1)
    confidence = Detections.concatenate(found).confidence
    objects = sum(int((~truth.ignore).sum()) for truth in labels)
    curves = [Curve.of(confidence, outcome, objects) for outcome in results]
    at_half = curves[0]
    return {
        "ap50": at_half.average_precision,
        "ap": float(np.mean([curve.average_precision for curve in curves])),
        "miss_rate": at_half.log_average_miss_rate(len(labels)),
        "recall_at_0.1_per_image": at_half.recall_at(0.1 * len(labels)),
        **{f"recall_at_{count}": at_half.recall_at(count) for count in _FALSE_ALARMS},
    }
