"""Make the weights of `getDefaultPeopleDetector` and its twin: python -m recipes.hog_people"""

import logging

from safetensors.numpy import save_file

import eyespot
from eyespot.opencv.hog_export import to_descriptor
from recipes.data import DATA

MODEL = "src/eyespot/models/hog-people.safetensors"
INRIA = DATA / "inria-person" / "train.json"
# Programs make the 48x96 descriptor by passing sizes, and OpenCV then turns gamma off.
WINDOWS = {
    "64x128": {"window": (64, 128)},
    "48x96": {"window": (48, 96), "gamma": "none"},
}
# Added to the bias, so that the default threshold gives nearly as many false alarms as OpenCV's
# 64x128 weights. The first was tuned on a held-out fifth of the training pictures.
LENIENCE = {"64x128": 0.33, "48x96": 0.35}


def train(data=INRIA, **options):
    return eyespot.train(data, method="hog", mine_from="empty", mirror=True, rounds=5, **options)


def weights(name):
    values = to_descriptor(train(**WINDOWS[name])).svmDetector
    values[-1] += LENIENCE[name]
    return values


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    save_file({name: weights(name) for name in WINDOWS}, MODEL)
