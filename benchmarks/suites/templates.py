"""Template matching beside OpenCV's `matchTemplate`, on scikit-image's photos."""

import time
from functools import partial

import cv2
import numpy as np
from PIL import Image
from skimage import data

import eyespot
from benchmarks.common import kept_models, print_table, race
from benchmarks.untuned import Feature
from eyespot.ops.boxes import iou

ONE_SIZE = {"method": "template", "min_scale": 1, "max_scale": 1}


def photos():
    return [data.astronaut(), data.coffee(), data.chelsea(), data.rocket()]


def mosaic(width, height):
    """The photos side by side at their own resolution, repeated to fill a frame."""
    row = np.hstack([each[:300] for each in photos()])
    rows = [np.roll(row, 700 * number, 1) for number in range(height // 300 + 1)]
    return np.tile(np.vstack(rows), (1, 2, 1))[:height, :width].copy()


def speed():
    rows = []
    for width, height in ((1280, 720), (3840, 2160)):
        scene = mosaic(width, height)
        for across, down, masked in (
            (23, 19, False),
            (23, 19, True),
            (64, 64, False),
            (200, 150, False),
        ):
            template = scene[90 : 90 + down, 190 : 190 + across].copy()
            alpha = np.full((down, across), 255, np.uint8)
            alpha[: down // 2, : across // 2] = 0 if masked else 255
            model = eyespot.train({"a": Image.fromarray(np.dstack([template, alpha]))}, **ONE_SIZE)
            assert [190, 90] in model.detect(scene).xyxy[:, :2].tolist()
            mask = alpha if masked else None
            peer = partial(cv2.matchTemplate, scene, template, cv2.TM_CCOEFF_NORMED, mask=mask)
            ours, theirs = race(
                partial(model.detect, scene), peer, repeats=2, clock=time.process_time
            )
            name = f"{across}x{down}" + ", masked" * masked
            figures = (f"{value:.1f}" for value in (1000 * ours, 1000 * theirs, theirs / ours))
            rows.append([f"{width}x{height}", name, *figures])
    print_table("One size", ["Picture", "Template", "ms", "OpenCV's", "Ratio"], rows)


def patches(random, side, count):
    """Photos, each with a square that is not plain and its box."""
    pictures = photos()
    while count:
        photo = pictures[count % len(pictures)]
        y, x = random.integers(np.subtract(photo.shape[:2], side))
        patch = photo[y : y + side, x : x + side].copy()
        if patch.std((0, 1)).mean() > 20:
            count -= 1
            yield photo, patch, np.array([[x, y, x + side, y + side]], float)


def recall():
    rows = []
    for side in (24, 48, 128):
        random, peaks, met, resized, worst = np.random.default_rng(side), 0, 0, 0, 0.0
        for photo, patch, box in patches(random, side, 20):
            noisy = (photo + random.normal(0, 10, photo.shape)).clip(0, 255).astype(np.uint8)
            scores = cv2.matchTemplate(noisy, patch, cv2.TM_CCOEFF_NORMED)
            best = scores == cv2.dilate(scores, np.ones((side + 1, side + 1)))
            y, x = np.nonzero(best & (scores >= 0.8))
            found = eyespot.train({"a": patch}, **ONE_SIZE).detect(noisy, min_confidence=0.8)
            overlap = iou(np.c_[x, y, x + side, y + side].astype(float), found.xyxy)
            peaks, met = peaks + len(x), met + int((overlap.max(1, initial=0) > 0.5).sum())
            left, top = found.xyxy[:, :2].astype(int).T
            worst = max(worst, abs(scores[top, left] - found.confidence).max(initial=0))
            scale = 2 ** random.uniform(-0.9, 0.9)
            way = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
            other = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=way)
            found = eyespot.train({"a": patch}, method="template").detect(other)
            resized += int(iou(box * scale, found.xyxy[:1]).max(initial=0) > 0.7)
        rows.append([side, f"{met} of {peaks}", f"{worst:.0e}", f"{resized} of 20"])
    header = ["Side", "OpenCV's peaks found", "Largest difference", "Resized copies found"]
    print_table("What is found", header, rows)


def features():
    """One sprite of 23x19 pixels, at its own size."""
    sprite = photos()[0][90:109, 190:213].copy()
    model = eyespot.train({"sprite": sprite}, **ONE_SIZE)
    model.save(path := kept_models() / "template.safetensors")

    def peer(picture):
        own = sprite if picture.ndim == 3 else np.ascontiguousarray(sprite[..., 1])
        cv2.matchTemplate(picture, own, cv2.TM_CCOEFF_NORMED)

    command = "detect", path, "{picture}"
    yield Feature("`template`", model.detect, "OpenCV", peer, command, 3840 * 2160)


TABLES = [speed, recall]
