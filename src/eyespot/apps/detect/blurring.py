"""How a run searches when its aim is to hide objects, and the boxes that the user adds."""

from collections.abc import Mapping
from os.path import realpath
from pathlib import Path
from typing import Any

import numpy as np

from eyespot.apps.detect.inputs import Inputs
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.errors import InputError

THRESHOLD = 0.1
ANGLES = (0.0, -35.0, 35.0)
ADVICE = (
    "Look over the blurred copies before you share them: no detector finds everything, and "
    "clothes, places and sound still tell who is who. Add what was missed with --boxes."
)


def blur_options(detector: Detector) -> dict[str, Any]:
    """The options of `Detector.detect` that miss as little as is bearable."""
    angles = getattr(detector, "angles", None) or ANGLES
    return {"min_confidence": min(THRESHOLD, detector.threshold), "angles": angles}


def read_boxes(path: Path, inputs: Inputs) -> Mapping[tuple[str, int | None], Detections]:
    """The boxes of a label file, by real path and frame. One that would go unused is an error."""
    from eyespot.io.datasets import read_dataset
    from eyespot.io.frames import FrameSample

    dataset = read_dataset(path)
    if dataset.unread:
        raise InputError(f"Some boxes in {path} cannot be placed. {dataset.unread[0]}")
    boxes: dict[tuple[str, int | None], Detections] = {}
    for sample in dataset:
        if len(sample.labels):
            key: tuple[str, int | None] = realpath(sample.name), None
            if isinstance(sample, FrameSample):
                key = realpath(sample.video), sample.frame
            boxes[key] = Detections(np.r_[boxes.get(key, Detections()).xyxy, sample.labels.xyxy])
    unused = {file for file, _ in boxes} - {realpath(item.path) for item in inputs}
    if unused:
        raise InputError(f"{path} has boxes for {min(unused)}, which is not among the sources.")
    return boxes
