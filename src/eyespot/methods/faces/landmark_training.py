"""Training of the landmark model: ridge regression, stage by stage, on spoiled copies of faces."""

import logging
from collections.abc import Sequence

import numpy as np

from eyespot._native.threads import serial_libraries
from eyespot.methods.faces.crop import BOX, MIDDLE, SIDE, cut
from eyespot.methods.faces.descent import FEATURES, MEAN, MIRRORED, TURNS, read_shape
from eyespot.methods.faces.landmarks import LandmarkModel
from eyespot.methods.faces.patches import mipmap
from eyespot.ops.resize import resize, shrink

# The sample sizes of the three patches on each point and of the one on the whole face.
STAGES = (
    (1.8, 2.8, 3.8, 5.0),
    (1.3, 2.0, 3.0, 4.2),
    (0.9, 1.4, 2.4, 3.6),
    (0.7, 1.2, 2.0, 3.5),
    (0.6, 1.1, 1.9, 3.5),
)
# These, like the sizes above, were chosen on the training part of faces-train.
_RIDGE = 8.0
_TURN_RIDGE = 15.0
# Points farther off than this, in pixels of the view, do not sit on the face.
_ASTRAY = 6.0


def train_landmarks(
    faces: np.ndarray,
    points: np.ndarray,
    others: Sequence[np.ndarray],
    *,
    copies: int = 4,
    seed: int = 0,
) -> LandmarkModel:
    """Learn from (N, SIDE, SIDE) views, their (N, 5) complex points, and views without a face."""
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(seed)
    yaw = abs(
        np.real((points[:, 2] - points[:, [0, 1, 3, 4]].mean(1)) / (points[:, 1] - points[:, 0]))
    )
    # Turned faces are rare and hard, so they are drawn more often.
    chances = 1 + 4 * np.minimum(yaw, 0.7)
    drawn = random.choice(len(faces), copies * len(faces), p=chances / chances.sum())
    spoiled = [spoil(faces[index], points[index], random) for index in drawn]
    views, truth = [*(view for view, _ in spoiled), *others], np.array([p for _, p in spoiled])
    guesses, count = np.tile(MEAN, (len(views), 1)), len(truth)
    steps = np.repeat(np.array(STAGES, np.float32), (5, 5, 5, 1), axis=1)
    features, maps = np.ones((len(views), FEATURES + 1), np.float32), []
    poses, turns = np.empty((len(views), 1), complex), np.empty(len(views), int)
    with serial_libraries():
        for stage, sizes in enumerate(steps):
            for row, view in enumerate(views):
                reading = read_shape(mipmap(view), guesses[row], sizes)
                features[row, :-1], poses[row], turns[row] = reading
            moves = ((truth - guesses[:count]) / poses[:count]).astype("F").view("f")
            maps.append(_fit_stage(features[:count], moves, turns[:count]))
            for turn, weights in enumerate(maps[-1]):
                rows = turns == turn
                guesses[rows] += (features @ weights.T)[rows].view("F") * poses[rows]
            errors = abs(guesses[:count] - truth).mean(1)
            logging.getLogger("eyespot").info("Stage %d: %.2f pixels off.", stage, errors.mean())
            # New faces are missed by more than the training faces are.
            guesses = _shaken(guesses, random)
        judged = np.r_[random.permutation(count)[: len(others)], count : len(views)]
        on_face = np.r_[errors < _ASTRAY, np.zeros(len(others), bool)]
        judge = LogisticRegression(max_iter=200).fit(features[judged, :-1], on_face[judged])
    stacked = np.array(maps)
    return LandmarkModel(
        steps,
        stacked[..., :-1].astype(np.float16),
        stacked[..., -1].astype(np.float32),
        judge.coef_.astype(np.float32),
        float(judge.intercept_[0]),
    )


def _fit_stage(features: np.ndarray, moves: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """One map for all faces, then a correction to it for each way of turning."""
    from scipy.linalg import solve

    def ridge(gram: np.ndarray, products: np.ndarray, strength: float) -> np.ndarray:
        return np.asarray(solve(gram + strength * np.eye(len(gram)), products, assume_a="pos"))

    parts = ((features[turns == turn], moves[turns == turn]) for turn in range(TURNS))
    grams, products = zip(*((x.T @ x, x.T @ y) for x, y in parts), strict=True)
    shared = ridge(np.sum(grams, 0), np.sum(products, 0), _RIDGE)
    own = [ridge(g, p - g @ shared, _TURN_RIDGE) for g, p in zip(grams, products, strict=True)]
    return np.ascontiguousarray((shared + own).transpose(0, 2, 1), np.float32)


def _noise(random: np.random.Generator, *shape: int) -> np.ndarray:
    return random.normal(size=(*shape, 2)).view(complex)[..., 0]


def _shaken(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    spread, count = points - points.mean(1, keepdims=True), len(points)
    rigid = 0.03 * spread * _noise(random, count, 1) + 0.6 * _noise(random, count, 1)
    return np.asarray(points + rigid + 0.4 * _noise(random, count, 5))


def spoil(
    face: np.ndarray, points: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A face as it might come: mirrored, small, tightly cropped, shaded, hidden, badly boxed."""
    if random.random() < 0.5:
        face, points = face[:, ::-1], SIDE - points[MIRRORED].conj()
    if random.random() < 0.25:
        side = int(random.integers(39, 78))
        face = resize(shrink(face, side, side), SIDE, SIDE)
    if random.random() < 0.3:
        top, bottom, left, right = (SIDE - BOX) // 2 + random.integers(
            (-12, -12, -8, -8), (6, 2, 8, 8)
        )
        face = np.pad(face[top:-bottom, left:-right], ((top, bottom), (left, right)), "edge")
    if random.random() < 0.4:
        ramps = np.linspace(-1, 1, SIDE) * random.normal(0, 0.8, (2, 1))
        light = np.exp(ramps[0][:, None] + ramps[1] + random.normal(-0.2, 0.4))
        face = np.minimum(face * light, 255).astype(np.uint8)
    if random.random() < 0.25:
        (x, y), (width, height) = random.integers(24, 76, 2), random.integers(8, 24, 2)
        face = face.copy()
        face[y : y + height, x : x + width] = face[10 : 10 + height, x : x + width]
    middle = MIDDLE + 3 * complex(_noise(random))
    step = complex(np.exp(complex(random.normal(0, 0.1), random.normal(0, 0.18))))
    return cut(face, middle, step, SIDE, SIDE), (points - middle) / step + MIDDLE
