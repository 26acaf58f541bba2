"""Generated pictures and video of orange blobs, for colour segmentation and tracking."""

import numpy as np
from PIL import Image

from eyespot.output.video import VideoWriter

ORANGE = (230, 120, 40)


def blob(x, y, *, size=16, turn=0, seed=0, shape=(120, 160), colour=ORANGE):
    """An upright ellipse, half as tall again as wide, on bluish noise; and its mask."""
    random, (rows, columns) = np.random.default_rng(seed), np.indices(shape) + 0.5
    place = ((columns - x) + 1j * (rows - y)) * np.exp(-1j * np.radians(turn))
    mask = np.hypot(place.real / size, place.imag / size / 1.5) < 1
    rgb = random.integers((20, 40, 90), (90, 130, 220), (*shape, 3))
    rgb[mask] = colour + random.integers(-15, 16, (mask.sum(), 3))
    return rgb.clip(0, 255).astype(np.uint8), mask


def write_masks(folder, count=4):
    for name in ("images", "masks"):
        (folder / name).mkdir()
    for n in range(count):
        rgb, mask = blob(40 + 20 * n, 60, seed=n)
        Image.fromarray(rgb).save(folder / "images" / f"{n}.png")
        Image.fromarray(mask).save(folder / "masks" / f"{n}.png")
    return folder / "images", folder / "masks"


def write_blob_video(path):
    """The blob starts in the box 24, 36, 56, 84 and moves right by four pixels a frame."""
    with VideoWriter(path) as writer:
        for step in range(12):
            writer.write(blob(40 + 4 * step, 60)[0])
    return path
