"""Any label of faces, such as glasses or a smile: boosted trees over an aligned face's patches."""

from dataclasses import dataclass

import numpy as np

from eyespot._native.threads import parallel_map, serial_libraries
from eyespot.errors import InputError, TrainingError
from eyespot.faces.alignment import Face
from eyespot.faces.classifier import FaceClassifier
from eyespot.faces.description import Layout
from eyespot.faces.enrolment import Pictures, enrol
from eyespot.faces.landmarks import built_in_landmarks
from eyespot.learn.trees import Trees, fit_trees
from eyespot.storage import require, require_array

MAX_PICTURES = 200_000
LAYOUT = Layout((3, 8, 16, -13, 24, 0.7), (3, 8, 22, -22, 26, 1.3))
_FOLDS = 3


@dataclass(frozen=True)
class ClassifierSettings:
    trees: int = 512

    def __post_init__(self) -> None:
        if self.trees < 1:
            raise InputError(f"trees must be at least 1, not {self.trees}.")


def _describe(face: Face) -> np.ndarray:
    return np.minimum(LAYOUT.describe(face) * 400, 255).astype(np.uint8)


@dataclass(frozen=True, eq=False, kw_only=True)
class AttributeClassifier(FaceClassifier, kind="attributes"):
    """A softmax of each class's `gain * score + offset`, which takes all classes as equally likely.

    Of two classes only the second has trees.
    """

    ensembles: tuple[Trees, ...]
    gains: np.ndarray
    offsets: np.ndarray

    def __post_init__(self) -> None:
        super().__post_init__()
        count = len(_scored(len(self.class_names)))
        require(count and len(self.ensembles) == count, "the trees do not fit the classes")
        for trees in self.ensembles:
            require_array(trees.features, "features", np.int32, (None, None), below=LAYOUT.length)
        require_array(self.gains, "gains", np.float64, (count,))
        require_array(self.offsets, "offsets", np.float64, (count,))

    def judge(self, face: Face) -> np.ndarray:
        row, log_odds = _describe(face)[None], np.zeros(len(self.class_names))
        scores = [trees.score(row)[0] for trees in self.ensembles]
        log_odds[-len(scores) :] = self.gains * scores + self.offsets
        odds = np.exp(log_odds - log_odds.max())
        return np.asarray(odds / odds.sum())


def _scored(classes: int) -> range:
    return range(classes <= 2, classes)


def train_classifier(
    pictures: Pictures, settings: ClassifierSettings, seed: int
) -> AttributeClassifier:
    """Each third of the faces is held back once; the three ensembles vote together."""
    from sklearn.linear_model import LogisticRegression

    if len(pictures) < 2:
        raise TrainingError("An attribute needs at least two classes, each in its own folder.")
    rows, labels = enrol(pictures, _describe, limit=MAX_PICTURES, people=False)
    if (sizes := np.bincount(labels)).min() < _FOLDS:
        name = list(pictures)[sizes.argmin()]
        raise TrainingError(f"Each class needs {_FOLDS} faces or more; {name!r} has {sizes.min()}.")
    folds, classes = np.arange(len(labels)) % _FOLDS, _scored(len(pictures))

    def fit(task: tuple[int, int]) -> Trees:
        own, used = labels == task[0], folds != task[1]
        random = np.random.default_rng([seed, *task])
        return fit_trees(rows[own & used], rows[~own & used], settings.trees, rng=random, rate=0.3)

    ensembles, lines = [], []
    for label in classes:
        parts, scores = parallel_map(fit, [(label, f) for f in range(_FOLDS)]), np.empty(len(rows))
        for fold, trees in enumerate(parts):
            scores[folds == fold] = trees.score(rows[folds == fold])
        with serial_libraries():
            line = LogisticRegression(class_weight="balanced").fit(scores[:, None], labels == label)
        lines.append((line.coef_[0, 0] / _FOLDS, line.intercept_[0]))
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
