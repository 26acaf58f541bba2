"""How a model is set for counting, which is not quite as for detecting."""

import numpy as np

from eyespot.combined import CombinedDetector
from eyespot.detector import Detector


def picture_thresholds(detector: Detector) -> np.ndarray:
    """For each class, the confidence from which an object in a picture counts."""
    if isinstance(detector, CombinedDetector):
        return np.concatenate([picture_thresholds(model) for model in detector.models])
    return np.full(len(detector.class_names), detector.count_thresholds or detector.thresholds)
