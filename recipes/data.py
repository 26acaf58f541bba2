"""Finding the public data sets. docs/benchmarks/sources.md says where each comes from."""

import io
import os
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

DATA = Path(os.environ.get("EYESPOT_DATA") or Path(__file__).parents[2] / "shared" / "data")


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
