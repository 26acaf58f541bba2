"""Make the built-in landmark model, from the project's root: python -m recipes.landmarks"""

import logging

import numpy as np

import eyespot
from benchmarks.face_data import packed
from eyespot.io.sources import find_pictures
from eyespot.methods.faces.crop import SIDE, cut
from eyespot.methods.faces.landmark_training import train_landmarks
from eyespot.models import built_in
from recipes.data import DATA


def without_faces(count=4000):
    """Views of all sizes from pictures that show no face."""
    random, paths = np.random.default_rng(0), find_pictures(DATA / "backgrounds")
    for path in paths:
        pixels = eyespot.read_image(path)
        for _ in range(-(-count // len(paths))):
            middle = complex(*(random.uniform(0.15, 0.85, 2) * pixels.shape[1::-1]))
            step = complex(np.exp(random.uniform(np.log(0.4), np.log(min(pixels.shape[:2]) / 50))))
            yield cut(pixels, middle, step, SIDE, SIDE)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    faces = packed("faces-train")
    train = ~faces["mtfl_test"]
    model = train_landmarks(faces["images"][train], faces["points"][train], list(without_faces()))
    model.save(built_in("landmarks"))
