"""A stage's threshold: as low as its share of the false alarms allows, for unseen objects' sake."""

from dataclasses import replace

import numpy as np

from eyespot._native.jit import f32
from eyespot.methods.cascade.cascade import Cascade
from eyespot.methods.cascade.negatives import FalseAlarms
from eyespot.methods.cascade.settings import Settings

_TIE = 1e-4
"""Ten times what OpenCV allows below a threshold."""


def lowest_kept(scores: np.ndarray, share: float) -> float:
    """The highest threshold that passes this share of the scores."""
    lost = min(int(len(scores) * (1 - share) + 1e-9), len(scores) - 1)
    return float(np.partition(scores, lost)[lost])


def choose_threshold(
    objects: np.ndarray, alarms: FalseAlarms, stages_left: float, settings: Settings
) -> float:
    """The stages share the way to `false_rate` evenly, but `hit_rate` comes first."""
    highest, count = lowest_kept(objects, settings.hit_rate), len(alarms.scores)
    if not count:
        return min(highest, 0.0)
    at_last = max(settings.false_rate * alarms.scanned - 1, 0.5)
    share = min((at_last / count) ** (1 / stages_left), settings.stage_false_rate)
    return min(highest, float(np.sort(alarms.scores)[-1 - int(share * count)]) + _TIE)


def with_threshold(stage: Cascade, threshold: float) -> Cascade:
    return replace(stage, thresholds=np.nextafter(np.full(1, threshold, f32), f32(-np.inf)))
