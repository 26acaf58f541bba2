"""Pictures that no setting was chosen on, and how a suite offers its features for timing."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.common import DATA
from recipes.data import packed


class Feature(NamedTuple):
    """One thing that users call. A suite's `features()` yields these for `everywhere`.

    Attributes:
        ours, peer: take a picture. Each is called once on it before it is timed.
        command: the arguments of `eyespot`, with "{picture}" for a JPEG file and "{folder}" for an
            empty folder.
        peer_pixels: the peer is not run on larger pictures.
    """

    name: str
    ours: Callable
    peer_name: str = ""
    peer: Callable | None = None
    command: Sequence = ()
    peer_pixels: float = math.inf


def _photos(folder, size, count):
    paths = sorted((DATA / folder).rglob("*.jpg"))[::4][:count]
    return np.array([Image.open(path).convert("RGB").resize(size) for path in paths])


def _mosaic(tiles, rows, columns):
    height, width = tiles.shape[1:3]
    grid = tiles[: rows * columns].reshape(rows, columns, height, width, 3)
    return grid.swapaxes(1, 2).reshape(rows * height, columns * width, 3)


@cache
def pictures():
    """By title. Those without a size in it are 640x480, and the large ones are mosaics."""
    tiles = _photos("inria-person", (640, 480), 169)
    large = _mosaic(tiles, 13, 13)
    people = _photos("pose", (80, 160), 16)
    faces = [Image.fromarray(face).convert("RGB") for face in packed("lfw-people")["images"][::9]]
    faces = np.array([face.resize((40, 40)) for face in faces[:64]])
    return {
        "64x64": tiles[0, 200:264, 300:364].copy(),
        "640x480": tiles[0],
        "Grey": tiles[0, ..., 1].copy(),
        "Noise": np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8),
        "Flat": np.full((480, 640, 3), 128, np.uint8),
        "Crowded": np.vstack([_mosaic(people, 2, 8), _mosaic(faces, 4, 16)]),
        "4K": large[:2160, :3840].copy(),
        "48 MP": large[:6000, :8000].copy(),
    }
