"""Make the weights of `getDefaultPeopleDetector` and its twin: python -m recipes.hog_people"""

import logging

from safetensors.numpy import save_file

import eyespot
from benchmarks.common import DATA
from eyespot.opencv.hog_export import to_descriptor

MODEL = "src/eyespot/models/hog-people.safetensors"
INRIA = DATA / "inria-person" / "train.json"
# Programs make the 48x96 descriptor by passing sizes, and OpenCV then turns gamma off.
WINDOWS = {
    "64x128": {"window": (64, 128)},
    "48x96": {"window": (48, 96), "gamma": "none"},
}


def train(data=INRIA, **options):
    return eyespot.train(data, method="hog", mine_from="empty", mirror=True, rounds=5, **options)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    save_file(
        {name: to_descriptor(train(**own)).svmDetector for name, own in WINDOWS.items()}, MODEL
    )
