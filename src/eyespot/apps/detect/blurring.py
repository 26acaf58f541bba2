"""How a run searches when its aim is to hide objects, and the boxes that the user adds."""

from collections.abc import Mapping
from dataclasses import replace
from os.path import realpath
from pathlib import Path
from typing import Any

import numpy as np

from eyespot.combined import CombinedDetector, combine
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.errors import InputError
from eyespot.methods.faces.named import NamedFaces
from eyespot.runner.inputs import Inputs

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


def for_blurring(detector: Detector) -> tuple[Detector, dict[str, Any]]:
    """The detector and its `blur_options`. Each of several models gets its own."""
    if isinstance(detector, CombinedDetector):
        each = [for_blurring(model) for model in detector.models]
        lenient = (replace(model, threshold=own["min_confidence"]) for model, own in each)
        angles = tuple(own["angles"] for _, own in each)
        return replace(combine(*lenient), model_angles=angles), {}
    if isinstance(detector, NamedFaces):
        faces = replace(detector.faces, threshold=blur_options(detector.faces)["min_confidence"])
        detector = replace(detector, faces=faces)
    return detector, blur_options(detector)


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
