"""Opening the model that a command names."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eyespot import api, models, storage
from eyespot.detector import Detector
from eyespot.errors import ModelError
from eyespot.io.sources import is_picture, is_video


def checked_name(name: str) -> str:
    """A model's name, unless it is one of the usual slips."""
    if name in (*models.DETECTORS, "skin"):
        return name
    if not Path(name).is_file() and Path(whole := f"{name}.safetensors").is_file():
        raise ModelError(f"There is no model file {name!r}. Did you mean {whole}?")
    if is_picture(name) or is_video(name) or Path(name).is_dir():
        raise ModelError(f"{name} is not a model. Name the model first, and then the pictures.")
    return name


def load_any(name: str) -> Any:
    """A detector, classifier or segmenter, from its file or its built-in name."""
    path = Path(checked_name(name))
    if path.is_file() and path.suffix.lower() not in (".xml", ".mat"):
        return storage.load(path, storage.Stored)
    if name == "skin":
        from eyespot.methods.segmenter.model import load_segmenter

        return load_segmenter(name)
    return api.load(name)


def load_detector(name: str) -> Detector:
    """A detector, or a classifier of faces as one."""
    model = load_any(name)
    model = model.as_detector() if hasattr(model, "as_detector") else model
    if not isinstance(model, Detector):
        raise ModelError(f"{name} holds a {model.kind}, which is not a detector.")
    return model


def load_detectors(names: Sequence[str]) -> Detector:
    """The one detector that is named, or several as one."""
    from eyespot.combined import combine

    return combine(*map(load_detector, names)) if len(names) > 1 else load_detector(names[0])
