"""Make the built-in landmark model, from the project's root: python -m recipes.landmarks"""

import logging

import numpy as np

import eyespot
from eyespot.io.sources import find_pictures
from eyespot.methods.faces.crop import SIDE, cut
from eyespot.methods.faces.landmark_training import train_landmarks
from eyespot.models import built_in
from recipes.data import DATA, packed


def without_faces(paths, count):
    """Views of all sizes from pictures that show no face."""
    random = np.random.default_rng(0)
    for path in paths:
        pixels = eyespot.read_image(path)
        for _ in range(-(-count // len(paths))):
            middle = complex(*(random.uniform(0.15, 0.85, 2) * pixels.shape[1::-1]))
            step = complex(np.exp(random.uniform(np.log(0.4), np.log(min(pixels.shape[:2]) / 50))))
            yield cut(pixels, middle, step, SIDE, SIDE)


def train(faces, points, backgrounds, count=4000):
    """From views of faces, their five points, and so many views of the files `backgrounds`."""
    return train_landmarks(faces, points, list(without_faces(backgrounds, count)))


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    data = packed("faces-train")
    used = ~data["mtfl_test"]
    model = train(data["images"][used], data["points"][used], find_pictures(DATA / "backgrounds"))
    model.save(built_in("landmarks"))
