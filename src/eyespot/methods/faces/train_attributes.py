"""Training a classifier of facial attributes."""

from dataclasses import dataclass

import numpy as np

from eyespot._fields import Count
from eyespot._native.threads import parallel_map
from eyespot.errors import TrainingError
from eyespot.learn.calibration import Calibration
from eyespot.learn.folds import stratified_folds
from eyespot.learn.trees import Trees, fit_trees
from eyespot.methods.faces.attributes import AttributeClassifier, describe, scored_classes
from eyespot.methods.faces.enrolment import Pictures, enrol
from eyespot.methods.faces.landmarks import built_in_landmarks

MAX_PICTURES = 200_000
_FOLDS = 3


@dataclass(frozen=True)
class ClassifierSettings:
    """The options of `attributes`.

    Attributes:
        trees: how many trees each ensemble has.
    """

    trees: Count = 512


def train_classifier(
    pictures: Pictures, settings: ClassifierSettings, seed: int
) -> AttributeClassifier:
    """Each third of the faces is held back once; the three ensembles vote together."""
    if len(pictures) < 2:
        raise TrainingError("An attribute needs at least two classes, each in its own folder.")
    rows, labels = enrol(pictures, describe, limit=MAX_PICTURES, people=False)
    if (sizes := np.bincount(labels)).min() < _FOLDS:
        name = list(pictures)[sizes.argmin()]
        raise TrainingError(f"Each class needs {_FOLDS} faces or more; {name!r} has {sizes.min()}.")
    folds, classes = stratified_folds(labels, _FOLDS), scored_classes(len(pictures))

    def fit(task: tuple[int, int]) -> Trees:
        own, used = labels == task[0], folds != task[1]
        random = np.random.default_rng([seed, *task])
        return fit_trees(rows[own & used], rows[~own & used], settings.trees, rng=random, rate=0.3)

    ensembles, lines = [], []
    for label in classes:
        parts, scores = parallel_map(fit, [(label, f) for f in range(_FOLDS)]), np.empty(len(rows))
        for fold, trees in enumerate(parts):
            scores[folds == fold] = trees.score(rows[folds == fold])
        curve = Calibration.fit(scores, labels == label)
        # Without the odds that its number of pictures gives it, every class is equally likely.
        prior = np.log(sizes[label] / (len(labels) - sizes[label]))
        lines.append((curve.slope / _FOLDS, -curve.slope * curve.midpoint - prior))
        arrays = ((each.features, each.thresholds, each.leaves) for each in parts)
        ensembles.append(Trees(*map(np.concatenate, zip(*arrays, strict=True))))
    gains, offsets = np.array(lines).T
    return AttributeClassifier(
        method="attributes",
        class_names=tuple(pictures),
        landmarks=built_in_landmarks(),
        ensembles=tuple(ensembles),
        gains=gains,
        offsets=offsets,
    )
