"""Train Viola and Jones's detectors: frontal faces, profiles, and eyes within faces.

    python -m recipes.cascades face|profile|eye OUTPUT.safetensors

The data is read from the folder that EYESPOT_DATA names.
"""

import argparse
import io
import logging

import numpy as np
from PIL import Image

import eyespot
from eyespot import Detections, Sample
from recipes.data import DATA

LEFT_PROFILE, LEFT, FRONTAL, RIGHT, RIGHT_PROFILE = range(1, 6)
PAPER = {"window": (24, 24), "depth": 1, "hit_rate": 0.997, "tried": 2048}
"""The paper's window and stumps. Thousands of faces bear a closer search for features."""


def faces(poses, count=None):
    """Grey crops with those poses in a fixed random order: picture, box, landmarks and pose."""
    table = dict(np.load(DATA / "faces-train" / "faces.npz"))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(table["pose"], poses)))
    for row in rows[:count]:
        start, end = table["offsets"][row : row + 2]
        x, y, width, height = table["bbox"][row].tolist()
        picture = Image.open(io.BytesIO(table["jpeg"][start:end].tobytes()))
        box = x, y, x + width, y + height
        yield picture, box, table["landmarks"][row] + 0.5, table["pose"][row]


def positive_only(picture, box, name):
    """Other faces may show in a crop's margin, so the whole crop is marked to be ignored."""
    labels = Detections([box, (0, 0, *picture.size)], class_name=name, ignore=[False, True])
    return Sample(np.asarray(picture), labels)


def faceless():
    """Scenes without faces, and news photos with their faces marked to be ignored."""
    news = eyespot.read_dataset(DATA / "fddb" / "train.json")
    scenes = eyespot.read_dataset(DATA / "backgrounds" / "train.json")
    return [*scenes, *(s.with_labels(s.labels.replace(ignore=True)) for s in news)]


def train_face(**options):
    samples = [positive_only(picture, box, "face") for picture, box, *_ in faces([FRONTAL], 5000)]
    settings = PAPER | {"mirror": True, "false_rate": 1e-6, "trees": 1000}
    return eyespot.train(samples + faceless(), method="haar", **settings | options)


def train_profile(**options):
    """All heads are made to face left; the detector then scans the mirrored picture too."""
    samples = []
    for picture, box, _, pose in faces([LEFT_PROFILE, LEFT, RIGHT, RIGHT_PROFILE]):
        if pose > FRONTAL:
            picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
            box = picture.width - box[2], box[1], picture.width - box[0], box[3]
        samples.append(positive_only(picture, box, "profile"))
    settings = PAPER | {"false_rate": 1e-5, "trees": 500}
    return eyespot.train(samples + faceless(), method="haar", mirrored=True, **settings | options)


def train_eye(**options):
    """The negatives are the rest of each face, since that is where the detector will look."""
    samples = []
    for picture, box, landmarks, _ in faces([FRONTAL], 2500):
        eyes, reach = landmarks[:2] - box[:2], 0.16 * (box[2] - box[0])
        labels = Detections(np.c_[eyes - reach, eyes + reach], class_name="eye")
        samples.append(Sample(np.asarray(picture.crop(box)), labels))
    settings = {"window": (16, 16), "mirror": True, "tilt": 4.0, "false_rate": 1e-3, "trees": 100}
    return eyespot.train(samples, method="haar", overhang=0.0, **settings | options)


def find_eyes(detector, image, face, shares=(0.22, 0.4)):
    """The best eye in each upper half of a face's box, or None. `shares` bound its size."""
    left, top, right, bottom = face
    side, middle = right - left, (left + right) / 2
    halves = (left, middle + 0.1 * side), (middle - 0.1 * side, right)
    sizes = {"min_size": shares[0] * side, "max_size": shares[1] * side, "min_confidence": 0}
    found = [
        detector.detect(image, region=(start, top, end, top + 0.65 * (bottom - top)), **sizes)
        for start, end in halves
    ]
    return [eye.xyxy[0].reshape(2, 2).mean(0) if len(eye) else None for eye in found]


if __name__ == "__main__":
    recipes = {"face": train_face, "profile": train_profile, "eye": train_eye}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=recipes)
    parser.add_argument("output")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    recipes[arguments.name]().save(arguments.output)
