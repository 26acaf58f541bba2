"""Supervised descent (Xiong and De la Torre 2013) for five points of a face's view.

Each stage describes patches around the present guess and moves it by a linear map. There is a map
for faces turned left, one for frontal faces and one for faces turned right.
"""

from typing import NamedTuple

import numpy as np

from eyespot._native.jit import In, In2, Out, f32, inline, kernel
from eyespot.methods.faces.crop import MIDDLE
from eyespot.methods.faces.patches import (
    GROUP,
    VALUES,
    Mipmap,
    PatchBuffers,
    describe_into,
    make_work,
)
from eyespot.ops.products import dot_at

MEAN = MIDDLE + np.array([-10.5 - 6.8j, 10.5 - 6.8j, 5.9j, -9.1 + 15.9j, 9.1 + 15.9j])
"""Where the eyes, the nose and the mouth's corners of an average face lie in its view."""
MIRRORED = np.array([1, 0, 2, 4, 3])
FEATURES = VALUES * GROUP
TURNS = 3

_CENTRED = MEAN - MEAN.mean()
_POSE = _CENTRED.conj() / np.vdot(_CENTRED, _CENTRED)
_TO_MIDDLE = MIDDLE - complex(MEAN.mean())
_TURNED = 2.2


class Stages(NamedTuple):
    """A `LandmarkModel`'s arrays, with the weights and offsets flat."""

    steps: In2[f32]
    weights: In[f32]
    offsets: In[f32]
    judge_weights: In[f32]


def pose_of(points: np.ndarray) -> tuple[complex, complex]:
    """The place of the view's middle and the step that best carry `MEAN` to these points."""
    step = complex(points.dot(_POSE))
    return sum(points.tolist()) / len(points) + step * _TO_MIDDLE, step


def read_shape(
    levels: Mipmap, points: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, complex, int]:
    """The features at a guess, the guess's scale and angle, and which way it is turned."""
    features = np.empty(FEATURES, f32)
    pose, turn = _read_once(levels, points, steps, np.empty(4 * GROUP, f32), make_work(), features)
    return features, pose, turn


def descend(levels: Mipmap, stages: Stages) -> tuple[np.ndarray, float]:
    """The points after all stages, from `MEAN`, and the judge's product with the last features."""
    points, memory = MEAN.copy(), np.empty(FEATURES + 4 * GROUP, f32)
    return points, _descend(
        levels, stages, points, memory[FEATURES:], make_work(), memory[:FEATURES]
    )


@inline
def _read(
    levels: Mipmap,
    points: In[np.complex128],
    steps: In[f32],
    patches: Out[f32],
    work: PatchBuffers,
    features: Out[f32],
) -> tuple[complex, int]:
    """Three patches lie on each point, and the last one on the whole face."""
    middle = pose = 0j
    for n in range(5):
        middle, pose = middle + points[n] * 0.2, pose + points[n] * _POSE[n]
    # A guess that has collapsed or exploded is read at a sensible size.
    size = abs(pose)
    pose = pose * (min(max(size, 0.4), 2.5) / size) if size > 0 else 0.4 + 0j
    for n in range(GROUP):
        centre, step = points[n % 5] if n < GROUP - 1 else middle, pose * steps[n]
        patches[2 * n], patches[2 * n + 1] = centre.real, centre.imag
        patches[2 * (GROUP + n)], patches[2 * (GROUP + n) + 1] = step.real, step.imag
    describe_into(levels, patches[: 2 * GROUP], patches[2 * GROUP :], work, features)
    nose = (points[2] - middle) * 1.25
    yaw = (nose * pose.conjugate()).real / (pose.real**2 + pose.imag**2)
    return pose, int(yaw > -_TURNED) + int(yaw > _TURNED)


@kernel
def _read_once(
    levels: Mipmap,
    points: In[np.complex128],
    steps: In[f32],
    patches: Out[f32],
    work: PatchBuffers,
    features: Out[f32],
) -> tuple[complex, int]:
    return _read(levels, points, steps, patches, work, features)


@kernel
def _descend(
    levels: Mipmap,
    stages: Stages,
    points: Out[np.complex128],
    patches: Out[f32],
    work: PatchBuffers,
    features: Out[f32],
) -> float:
    for stage in range(len(stages.steps)):
        pose, turn = _read(levels, points, stages.steps[stage], patches, work, features)
        for n in range(5):
            row = (stage * TURNS + turn) * 10 + 2 * n
            x = dot_at(stages.weights, row * FEATURES, features) + stages.offsets[row]
            y = dot_at(stages.weights, (row + 1) * FEATURES, features) + stages.offsets[row + 1]
            points[n] += complex(x, y) * pose
    return dot_at(stages.judge_weights, 0, features)
