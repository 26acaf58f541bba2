"""Make the built-in face space, from the project's root: python -m recipes.face_space

It needs the built-in landmark model.
"""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from benchmarks.face_data import packed
from eyespot.methods.faces.alignment import align
from eyespot.methods.faces.crop import BOX, MIDDLE
from eyespot.methods.faces.description import IDENTITY
from eyespot.methods.faces.landmark_training import spoil
from eyespot.methods.faces.landmarks import MODELS, built_in_landmarks
from eyespot.methods.faces.space import FaceSpace

DIRECTIONS = 192
# What spoiling does to a face says nothing of who it is, so it is damped the harder.
NUISANCE = 1.5


def tightly_cropped(face, random):
    top, bottom, left, right = random.integers((28, 26, 28, 28), (42, 36, 38, 38))
    return face[top:-bottom, left:-right], MIDDLE - complex(left, top)


faces, random = packed("faces-train"), np.random.default_rng(0)
# The people whom the benchmark recognises are left out wherever the file's name tells.
benchmarked = tuple(f"lfw_5590/{name}_" for name in packed("lfw-people")["names"])
used = ~faces["mtfl_test"] & [not source.startswith(benchmarked) for source in faces["source"]]
clean, spoilt = [], []
for face, points in zip(faces["images"][used], faces["points"][used], strict=True):
    clean.append(IDENTITY.describe(align(face, MIDDLE, BOX, built_in_landmarks())))
    tight = random.random() < 0.3
    copy = tightly_cropped(face, random) if tight else (spoil(face, points, random)[0], MIDDLE)
    spoilt.append(IDENTITY.describe(align(*copy, BOX, built_in_landmarks())))
clean, spoilt = np.array(clean), np.array(spoilt)
mean = (clean.mean(0) + spoilt.mean(0)) / 2
rows = np.r_[clean[::2] - mean, spoilt[1::2] - mean, NUISANCE * (clean - spoilt)[::2]]
_, sizes, directions = randomized_svd(rows, DIRECTIONS, n_iter=3, random_state=0)
directions = np.rint(directions * 127 / abs(directions).max(1, keepdims=True)).astype(np.int8)
FaceSpace(mean, directions, 1 - sizes[-1] / sizes).save(MODELS / "face-space.safetensors")
