"""Training data that comes without label files: .vec crops, and pictures of flat objects."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eyespot.errors import InputError
from eyespot.files import expanded
from eyespot.io.datasets import Data
from eyespot.io.sources import is_picture
from eyespot.io.synthetic.flat_object import flat_object_samples
from eyespot.io.vec import read_vec

MAX_OBJECTS = 12
_SCENES = 300


def are_flat_objects(pictures: Sequence[Path]) -> bool:
    """False for what are more likely labelled photos."""
    labelled = any(p.with_suffix(s).is_file() for p in pictures for s in (".xml", ".txt", ".json"))
    return not labelled and len(pictures) <= MAX_OBJECTS


def with_made_samples(data: Any, negatives: Data | None, seed: int) -> Any:
    """`data`, with samples in the place of each .vec file and each picture."""
    items = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(items, list | tuple):
        return data
    paths = [expanded(item) if isinstance(item, str | os.PathLike) else None for item in items]
    pictures = [path for path in paths if path and path.is_file() and is_picture(path)]
    if not are_flat_objects(pictures):
        raise InputError(
            f"A picture given as data is one flat object, and at most {MAX_OBJECTS} are taken. "
            "For labelled photos, give their folder or label file."
        )
    made = []
    for number, (item, path) in enumerate(zip(items, paths, strict=True)):
        if path and path.suffix.lower() == ".vec":
            made += read_vec(path)
        elif path in pictures:
            count = max(_SCENES // len(pictures), 100)
            logging.getLogger("eyespot").info(
                f"Making {count} scenes of {path}. Figures on such scenes flatter the model."
            )
            made += flat_object_samples(
                path, negatives, count=count, seed=seed * MAX_OBJECTS + number
            )
        else:
            made.append(item)
    return made
