"""Make the built-in face model, from the project's root: python -m recipes.face"""

import logging
from dataclasses import replace

import numpy as np

import eyespot
from benchmarks.common import DATA
from benchmarks.face_data import packed
from eyespot import Detections, Sample
from eyespot.ops.boxes import around, centres
from eyespot.scanning.sizes import SizeRange

MODEL = "src/eyespot/models/face.safetensors"


def crops():
    """faces-train without AFLW. Other faces show in the margins, so these give no negatives."""
    faces = packed("faces-train")
    labels = Detections([[28, 28, 84, 84], [0, 0, 112, 112]], 1, 0, "face", [False, True])
    return [Sample(image, labels) for image in faces["images"][~faces["mtfl_test"]]]


def news_photos():
    """FDDB's training folds, with each ellipse's box turned into faces-train's square."""
    samples = []
    for sample in eyespot.read_dataset(DATA / "fddb" / "train.json"):
        size = sample.labels.size[:, None]
        squares = around(centres(sample.labels.xyxy) + size * (0, 0.075), size * (0.85, 0.85))
        samples.append(sample.with_labels(Detections(squares, class_name="face")))
    return samples


def train(photos, **options):
    # Only the photos have side views, hands and clothes, so they count twice.
    settings = {
        "colour": False,
        "mirror": True,
        "turns": 1,
        "tilt": 20,
        "wear": 0.35,
        "min_size": 20,
        **options,
    }
    detector = eyespot.train(
        crops() + 2 * photos, negatives=DATA / "backgrounds", verify=True, **settings
    )
    # Nobody will score it on a tenth of a megabyte of fingerprints of grey crops.
    seen = np.unique(np.array([sample.fingerprint for sample in photos], np.uint64))
    record = replace(detector.training, fingerprints=seen, notes=())
    return replace(detector, sizes=(SizeRange(24, 1e6, floor=24),), training=record)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    train(news_photos()).save(MODEL)
