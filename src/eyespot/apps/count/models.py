"""How a model is set for counting, which is not quite as for detecting."""

from dataclasses import replace

import numpy as np

from eyespot.combined import CombinedDetector
from eyespot.detector import Detector
from eyespot.scanning.sizes import SizeRange
from eyespot.scanning.window_detector import WindowDetector

_OPEN_ENDED = 1e6
_SMALLER, _SHARE = 2 / 3, 0.05


def picture_thresholds(detector: Detector) -> np.ndarray:
    """For each class, the confidence from which an object in a picture counts."""
    if isinstance(detector, CombinedDetector):
        return np.concatenate([picture_thresholds(model) for model in detector.models])
    return np.full(len(detector.class_names), detector.count_thresholds or detector.thresholds)


def for_video(detector: Detector) -> Detector:
    """A built-in model, made to look for smaller objects in small frames.

    Its fixed smallest size spares photos some time and false alarms. Small frames take little
    time, and tracks that must be confirmed are proof against most false alarms.
    """
    if isinstance(detector, CombinedDetector):
        return replace(detector, models=tuple(map(for_video, detector.models)))
    if isinstance(detector, WindowDetector):
        return replace(detector, sizes=tuple(map(_widened, detector.sizes)))
    return detector


def _widened(sizes: SizeRange) -> SizeRange:
    if sizes.floor < sizes.smallest or sizes.largest < _OPEN_ENDED:
        return sizes
    return replace(sizes, smallest_share=_SHARE, floor=max(_SMALLER * sizes.floor, 1))
