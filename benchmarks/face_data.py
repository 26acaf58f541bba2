"""The face data sets that are packed as arrays, or kept apart for their size."""

import io
import os
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

import eyespot
from benchmarks.common import DATA

WIDER_FOLDER = Path(os.environ.get("EYESPOT_WIDER") or DATA / "wider")


@cache
def packed(name):
    """The arrays of a data set, with its pictures decoded under "images"."""
    arrays = dict(np.load(next((DATA / name).glob("*.npz"))))
    if "jpeg" in arrays:
        files = (arrays["jpeg"][a:b].tobytes() for a, b in pairwise(arrays["offsets"]))
        arrays["images"] = np.stack([np.asarray(Image.open(io.BytesIO(file))) for file in files])
    if "landmarks" in arrays:
        arrays["points"] = (arrays["landmarks"] + 0.5) @ [1, 1j]
    return arrays


def wider_test():
    """WIDER FACE's test events, or None if they are not here."""
    if not WIDER_FOLDER.is_dir():
        print("\nThe rows for WIDER FACE need its folder in EYESPOT_WIDER.")
        return None
    return eyespot.read_dataset(WIDER_FOLDER / "test.json")
