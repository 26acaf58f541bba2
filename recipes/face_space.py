"""Make the built-in face space, from the project's root: python -m recipes.face_space

It needs the built-in landmark model.
"""

import numpy as np

from eyespot.learn.linear import principal_axes
from eyespot.methods.faces.alignment import align
from eyespot.methods.faces.crop import BOX, MIDDLE
from eyespot.methods.faces.description import IDENTITY
from eyespot.methods.faces.landmark_training import spoil
from eyespot.methods.faces.landmarks import built_in_landmarks
from eyespot.methods.faces.space import FaceSpace
from eyespot.models import built_in
from recipes.data import packed

DIRECTIONS = 192
# What spoiling does to a face says nothing of who it is, so it is damped the harder.
NUISANCE = 1.5


def tightly_cropped(face, random):
    top, bottom, left, right = random.integers((28, 26, 28, 28), (42, 36, 38, 38))
    return face[top:-bottom, left:-right], MIDDLE - complex(left, top)


def train(faces, landmarks, count=DIRECTIONS):
    """From views of faces, and their five points."""
    random, clean, spoilt = np.random.default_rng(0), [], []
    for face, points in zip(faces, landmarks, strict=True):
        clean.append(IDENTITY.describe(align(face, MIDDLE, BOX, built_in_landmarks())))
        tight = random.random() < 0.3
        copy = tightly_cropped(face, random) if tight else (spoil(face, points, random)[0], MIDDLE)
        spoilt.append(IDENTITY.describe(align(*copy, BOX, built_in_landmarks())))
    clean, spoilt = np.array(clean), np.array(spoilt)
    mean = (clean.mean(0) + spoilt.mean(0)) / 2
    rows = np.r_[clean[::2] - mean, spoilt[1::2] - mean, NUISANCE * (clean - spoilt)[::2]]
    axes, deviations = principal_axes(rows, count)
    directions = np.rint(axes * 127 / abs(axes).max(1, keepdims=True)).astype(np.int8, order="C")
    return FaceSpace(mean, directions, (1 - deviations[-1] / deviations).astype(np.float32))


if __name__ == "__main__":
    data = packed("faces-train")
    # The people whom the benchmark recognises are left out wherever the file's name tells.
    benchmarked = tuple(f"lfw_5590/{name}_" for name in packed("lfw-people")["names"])
    used = ~data["mtfl_test"] & [not source.startswith(benchmarked) for source in data["source"]]
    train(data["images"][used], data["points"][used]).save(built_in("face-space"))
