"""Generated cascades, pictures and training scenes."""

import numpy as np
from PIL import Image, ImageDraw

from eyespot import Detections, Sample
from eyespot.methods.cascade.cascade import Cascade, HaarTests, LbpTests


def texture(width, height, seed=0):
    """Blobs and grain, with a flat corner and stripes of black and white."""
    rng = np.random.default_rng(seed)
    coarse = Image.fromarray(rng.integers(0, 256, (height // 9 + 2, width // 9 + 2), np.uint8))
    grey = np.asarray(coarse.resize((width, height))) + rng.normal(0, 9, (height, width))
    grey[: height // 3, : width // 4] = 90
    grey[-(height // 3) :, width // 2 :] = 255 * (np.arange(width // 2, width) // 19 % 2)
    return grey.clip(0, 255).astype(np.uint8)


def _rectangle(window, tilted, rng):
    while True:
        x, y, w, h = rng.integers((0, 0, 1, 1), np.tile(window, 2) + 1)
        if x + w <= window[0] and y + h + w * tilted <= window[1] and x >= h * tilted:
            return x, y, w, h


def _haar(window, count, rng):
    """Halves, thirds, and rectangles anywhere with whole or fractional weights."""
    rectangles, weights = np.zeros((count, 3, 4), np.int32), np.zeros((count, 3), np.float32)
    tilted = rng.random(count) < 0.3
    for node, kind in enumerate(rng.integers(5, size=count)):
        rectangles[node] = [_rectangle(window, tilted[node], rng) for _ in range(3)]
        if kind < 3:
            parts, axis = 2 + (kind == 2), rng.integers(2)
            rectangles[node, 0, 2 + axis] -= rectangles[node, 0, 2 + axis] % parts
            rectangles[node, 1:] = rectangles[node, 0], (0, 0, 0, 0)
            rectangles[node, 1, 2 + axis] //= parts
            step = [(1, tilted[node]), (-1 * tilted[node], 1)][axis]
            rectangles[node, 1, :2] += np.multiply(step, rectangles[node, 1, 2 + axis]) * (kind > 0)
            weights[node] = -1, parts, 0
        else:
            weights[node] = (-1, *rng.integers(1, 4, 2)) if kind == 3 else rng.normal(size=3)
    areas = rectangles[..., 2:].prod(-1) * (1 + tilted[:, None])
    usual = (weights * areas).sum(1) * 3 / np.prod(window) + rng.normal(0, 0.01, count)
    return HaarTests(rectangles, weights, tilted, usual.astype(np.float32))


def _lbp(window, count, rng):
    sizes = rng.integers(1, np.array(window) // 3 + 1, (count, 2))
    sizes[::3] = np.array(window) // 3
    cells = np.c_[rng.integers(0, window - 3 * sizes + 1), sizes].astype(np.int32)
    return LbpTests(cells, rng.integers(-(2**31), 2**31, (count, 8), np.int32))


def random_cascade(kind, window, *, nodes=1, stages=6, seed=0):
    """Leaves in quarters, a hair apart, so that many scores lie right at a threshold."""
    rng = np.random.default_rng(seed)
    stage_sizes = np.arange(3, 3 + stages, dtype=np.int32)
    tree_sizes = rng.integers(1, nodes + 1, stage_sizes.sum(), np.int32)
    places = np.concatenate([np.arange(size) for size in tree_sizes])
    children = 2 * places[:, None] + (1, 2)
    children[children >= tree_sizes.repeat(tree_sizes)[:, None]] = 0
    leaves = rng.integers(1, 4, (len(places), 1)) * (0.25, -0.25) + rng.normal(
        0, 4e-8, children.shape
    )
    return Cascade(
        *window,
        (_haar if kind == "haar" else _lbp)(window, len(places), rng),
        children.astype(np.int32),
        np.where(children, 0, leaves).astype(np.float32),
        tree_sizes,
        stage_sizes,
        np.full(stages, -0.75 + 1e-5, np.float32),
    )


def badge(size=64):
    """A flat object: a light disc with two dark spots and a bar, on nothing."""
    picture = Image.new("RGBA", (64, 64))
    pen = ImageDraw.Draw(picture)
    pen.ellipse((0, 0, 63, 63), (235, 215, 60, 255), (20, 20, 20, 255), 3)
    for box in ((14, 16, 26, 28), (38, 16, 50, 28), (18, 42, 46, 49)):
        pen.rectangle(box, (20, 20, 60, 255))
    return picture.resize((size, size), Image.Resampling.LANCZOS)


def scene(seed, objects=2):
    rng = np.random.default_rng(seed)
    picture, boxes = Image.fromarray(texture(160, 96, seed)).convert("RGB"), []
    for left in (0, 80)[:objects]:
        size = int(rng.integers(26, 56))
        x, y = left + int(rng.integers(80 - size)), int(rng.integers(96 - size))
        picture.paste(badge(size), (x, y), badge(size))
        boxes.append((x, y, x + size, y + size))
    return Sample(np.asarray(picture), Detections(boxes, class_name="badge"))


def vec_bytes(crops):
    records = np.zeros(len(crops), [("gap", "u1"), ("pixels", "<i2", crops[0].shape)])
    records["pixels"] = crops
    return np.array([len(crops), crops[0].size, 0], "<i4").tobytes() + records.tobytes()
