"""Papageorgiou and Poggio (2000): a kernel SVM over the strengths of dense Haar wavelets.

A kernel machine is too slow for every window, so a linear one on the same values goes first.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from eyespot.learn.learner import fit_learner
from eyespot.methods.wavelets.features import Wavelets
from eyespot.scanning.linear_scorer import CheckedScorer
from eyespot.scanning.scorer import Scorer
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.request import TrainRequest
from eyespot.training.window_trainer import (
    WindowSettings,
    WindowTrainer,
    fit_filter,
    labelled,
)
from eyespot.training.windows import class_shapes

_CLOSEST = 2000
"""Of each kind, the kernel machine learns the examples that the filter finds hardest."""
_COMPONENTS = 192
"""The principal components that the kernel machine sees; they bound its time per window."""
_OBJECT_CELLS = 5, 7
"""The least and the most that an object's size takes."""
_LEVELS = 6
"""Per octave."""


@dataclass(frozen=True)
class Settings(WindowSettings):
    """Those of `WindowSettings`, and one more.

    Attributes:
        kernel: False leaves only the faster, linear SVM.
    """

    kernel: bool = True


def train(request: TrainRequest, settings: Settings) -> WindowDetector:
    data, features = request.training_set(), Wavelets()
    windows = [
        shape.window(float(np.clip(shape.small / features.cell, *_OBJECT_CELLS)))
        for shape in class_shapes(data)
    ]

    def learn(class_id: int, positives: np.ndarray, negatives: np.ndarray, last: bool) -> Scorer:
        linear = fit_filter(windows[class_id], positives, negatives)
        if not (last and settings.kernel):
            return linear
        hardest = [
            each[np.argsort(sign * np.einsum("ncyx,cyx", each, linear.weights))[:_CLOSEST]]
            for each, sign in ((positives, 1), (negatives, -1))
        ]
        learner = fit_learner(*labelled(*hardest), "svm", components=_COMPONENTS, seed=data.seed)
        return CheckedScorer.of(linear, learner, linear_weight=1.0)

    build = partial(WindowDetector, method="wavelets", levels_per_octave=_LEVELS)
    return WindowTrainer(data, features, windows, settings, learn, build).train()
