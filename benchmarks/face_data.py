"""WIDER FACE, which is kept apart from the other data sets for its size."""

import os
from pathlib import Path

import eyespot
from benchmarks.common import DATA

WIDER_FOLDER = Path(os.environ.get("EYESPOT_WIDER") or DATA / "wider")


def wider_test():
    """WIDER FACE's test events, or None if they are not here."""
    if not WIDER_FOLDER.is_dir():
        print("\nThe rows for WIDER FACE need its folder in EYESPOT_WIDER.")
        return None
    return eyespot.read_dataset(WIDER_FOLDER / "test.json")
