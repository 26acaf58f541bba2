"""Opening a model for the commands that take every kind."""

from pathlib import Path
from typing import Any

from eyespot import api, storage


def load_any(name: str) -> Any:
    """A detector, classifier or segmenter, from its file or its built-in name."""
    path = Path(name)
    if path.is_file() and path.suffix.lower() not in (".xml", ".mat"):
        return storage.load(path, storage.Stored)
    if name == "skin":
        from eyespot.methods.segmenter import load_segmenter

        return load_segmenter(name)
    return api.load(name)
