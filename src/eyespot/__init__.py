"""Find and recognise objects in pictures and video on an ordinary CPU."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eyespot._native.threads import set_threads as set_threads
    from eyespot.detections import Detections as Detections

__version__ = "0.1.0"

# Each public name and its module, imported on first use so that start-up stays short.
_HOMES = {
    "train": "api",
    "load": "api",
    "Detector": "detector",
    "Detections": "detections",
    "Sample": "io.sample",
    "read_dataset": "io.datasets",
    "find_boxes": "methods.weak",
    "read_vec": "io.vec",
    "flat_object_samples": "io.flat_object",
    "read_image": "io.images",
    "read_video": "io.video",
    "read_frames": "io.video",
    "annotate": "output.drawing",
    "redact": "output.redaction",
    "VideoWriter": "output.video",
    "evaluate": "api",
    "train_classifier": "api",
    "load_classifier": "api",
    "Classifier": "classifier",
    "train_segmenter": "methods.segmenter",
    "load_segmenter": "methods.segmenter",
    "ColorTracker": "tracking.camshift",
    "SearchIndex": "search.index",
    "contact_sheet": "search.sheet",
    "find_landmarks": "faces.landmarks",
    "name_video": "naming.video",
    "name_photos": "naming.photos",
    "hog_descriptor": "features.hog",
    "hog_descriptors": "features.hog",
    "show": "report.figures",
    "write_coco": "io.labels.coco_writer",
    "set_threads": "_native.threads",
    **dict.fromkeys(
        (
            "EyespotError",
            "EyespotWarning",
            "InputError",
            "LabelError",
            "ModelError",
            "TrainingError",
        ),
        "errors",
    ),
}
_SUBPACKAGES = ("opencv",)
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"eyespot.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'eyespot' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"eyespot.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
