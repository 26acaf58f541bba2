"""Skin segmentation and colour tracking, beside OpenCV's back-projection and CamShift."""

import tempfile
from itertools import cycle, islice
from pathlib import Path
from time import process_time

import cv2
import numpy as np

import eyespot
from benchmarks.common import DATA, print_table, race
from benchmarks.suites.instances import opencv_rgb
from benchmarks.untuned import Feature
from eyespot.io.masks import pair_masks, read_mask
from eyespot.ops.boxes import paired_iou

RANGES = [0, 256] * 3


def read_skin(split):
    pairs = pair_masks(DATA / "skin" / split / "images", DATA / "skin" / split / "masks")
    return [eyespot.read_image(pair[0]) for pair in pairs], [read_mask(pair[1]) for pair in pairs]


def pooled(found, masks):
    """Precision, recall and F1 over all pixels."""
    right = sum((each & mask).sum() for each, mask in zip(found, masks, strict=True))
    marked, wanted = sum(each.sum() for each in found), sum(mask.sum() for mask in masks)
    return right / marked, right / wanted, 2 * right / (marked + wanted)


def opencv_skin():
    """OpenCV's back-projection of the posterior of 32x32x32 histograms, as a function."""
    images, masks = read_skin("train")
    inside, everywhere = (
        sum(
            cv2.calcHist([image], [0, 1, 2], (mask | whole).astype("B"), [32] * 3, RANGES)
            for image, mask in zip(images, masks, strict=True)
        )
        for whole in (False, True)
    )
    table = cv2.Mat(inside / (everywhere + 1), wrap_channels=False)
    return lambda image: cv2.calcBackProject([image], [0, 1, 2], table, RANGES, 255)


def skin():
    (images, masks), model, peer = read_skin("test"), eyespot.load_segmenter("skin"), opencv_skin()
    maps = [peer(image) for image in images]
    best = max(range(20, 140, 4), key=lambda level: pooled([m > level for m in maps], masks)[2])
    ways = {
        "OpenCV's map, at its best threshold": (peer, best),
        "`probability`": (model.probability, model.threshold),
        "`probability(context=True)`": (
            lambda image: model.probability(image, context=True),
            model.threshold,
        ),
        "`segment`": (model.segment, 0),
    }
    calls = [lambda call=call: sum(len(call(i)) for i in images) for call, _ in ways.values()]
    rows = [
        (name, *pooled([call(i) > level for i in images], masks), 1000 * seconds / len(images))
        for (name, (call, level)), seconds in zip(ways.items(), race(*calls), strict=True)
    ]
    print_table("Skin", ["Method", "Precision", "Recall", "F1", "ms a picture"], rows)


def skin_tones():
    """Recall by the lightness (CIE L*) of the marked pixel itself."""
    (images, masks), model = read_skin("test"), eyespot.load_segmenter("skin")
    pairs = list(zip(images, masks, strict=True))
    found = np.concatenate([model.segment(image)[mask] for image, mask in pairs])
    light = np.concatenate([cv2.cvtColor(i, cv2.COLOR_RGB2Lab)[m][:, 0] / 2.55 for i, m in pairs])
    band = np.digitize(light, [30, 45, 60, 75])
    names = ["under 30", "30 to 45", "45 to 60", "60 to 75", "75 and over"]
    rows = [(name, (band == i).mean(), found[band == i].mean()) for i, name in enumerate(names)]
    print_table("Skin by lightness", ["L*", "Share of skin", "Recall"], rows)


class OpenCvCamShift:
    """The recipe of OpenCV's own sample."""

    def __init__(self, frame, xyxy):
        left, top, right, bottom = np.rint(xyxy).astype(int).tolist()
        self.window = left, top, right - left, bottom - top
        hsv, coloured = self.convert(frame[top:bottom, left:right])
        self.hues = cv2.calcHist([hsv], [0], coloured, [16], [0, 180])
        cv2.normalize(self.hues, self.hues, 0, 255, cv2.NORM_MINMAX)

    @staticmethod
    def convert(frame):
        hsv = cv2.cvtColor(frame, cv2.COLOR_RGB2HSV)
        return hsv, cv2.inRange(hsv, (0, 60, 32), (180, 255, 255))

    def update(self, frame):
        hsv, coloured = self.convert(frame)
        chance = cv2.calcBackProject([hsv], [0], self.hues, [0, 180], 1) & coloured
        _, window = cv2.CamShift(chance, self.window, (3, 10, 1))
        self.window = x, y, width, height = window if min(window[2:]) else self.window
        return [x, y, x + width, y + height]


def camshift():
    rows = []
    for path in sorted((DATA / "tracking").glob("*.mp4")):
        frames = list(eyespot.read_video(path))
        truth = np.loadtxt(path.with_suffix(".txt"), delimiter=",")
        truth[:, :2] -= 1
        truth[:, 2:] += truth[:, :2]

        def follow(kind, frames=frames, box=truth[0]):
            tracker = kind(frames[0], box)
            return [tracker.update(frame) for frame in frames[1:]]

        ours = [each.xyxy[0] if len(each) else [0] * 4 for each in follow(eyespot.ColorTracker)]
        overlaps = [
            paired_iou(np.array(b), truth[1:]).mean() for b in (ours, follow(OpenCvCamShift))
        ]
        seconds = race(
            lambda: follow(eyespot.ColorTracker), lambda: follow(OpenCvCamShift), repeats=3
        )
        rows.append([path.stem, *overlaps, *(1000 * seconds / len(ours))])
    rows.append(["Mean", *np.mean([row[1:] for row in rows], 0)])
    print_table("CAMSHIFT", ["Sequence", "Overlap", "OpenCV's", "ms a frame", "OpenCV's"], rows)


def training_sizes():
    """The skin photos, repeated. The first round only loads the libraries and the kernels."""
    pairs, rows = pair_masks(DATA / "skin/train/images", DATA / "skin/train/masks"), []
    for count in (10, 10, 500, 5000):
        with tempfile.TemporaryDirectory() as images, tempfile.TemporaryDirectory() as masks:
            for n, pair in enumerate(islice(cycle(pairs), count)):
                for folder, path in zip((images, masks), pair, strict=True):
                    Path(folder, f"{n}{path.suffix}").symlink_to(path.resolve())
            start = process_time()
            eyespot.train_segmenter(images, masks)
            rows.append([count, process_time() - start])
    print_table("Training a segmenter", ["Pictures", "CPU seconds"], rows[1:])


def following(kind):
    """A tracker's `update`, on a copy of each picture that has a green patch in the middle."""
    held = [None, None, None]

    def update(picture):
        if held[0] is not picture:
            frame = opencv_rgb(picture).copy()
            box = (np.tile(frame.shape[1::-1], 2) * (0.45, 0.45, 0.55, 0.55)).astype(int)
            frame[box[1] : box[3], box[0] : box[2]] = 0, 200, 0
            held[:] = picture, frame, kind(frame, box)
        return held[2].update(held[1])

    return update


def features():
    model, back_project = eyespot.load_segmenter("skin"), opencv_skin()

    def filtered(picture):
        rgb = opencv_rgb(picture)
        return cv2.ximgproc.dtFilter(rgb, back_project(rgb), 10, 30, cv2.ximgproc.DTF_RF, 2) > 127

    command = "segment", "skin", "{picture}", "--output", "{folder}"
    yield Feature(
        "Skin, `probability`",
        model.probability,
        "OpenCV's `calcBackProject`",
        lambda picture: back_project(opencv_rgb(picture)),
        (*command, "--probability", "--no-field"),
    )
    yield Feature("Skin, `segment`", model.segment, "The same, and `dtFilter`", filtered, command)
    yield Feature(
        "`ColorTracker`",
        following(eyespot.ColorTracker),
        "OpenCV's CamShift",
        following(OpenCvCamShift),
    )


TABLES = [skin, skin_tones, training_sizes, camshift]
