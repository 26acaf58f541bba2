"""Any label of faces, such as glasses or a smile: boosted trees over an aligned face's patches."""

from dataclasses import dataclass

import numpy as np

from eyespot.learn.linear import softmax
from eyespot.learn.trees import Trees
from eyespot.methods.faces.alignment import Face
from eyespot.methods.faces.classifier import FaceClassifier
from eyespot.methods.faces.description import Layout
from eyespot.storage import require, require_array

LAYOUT = Layout((3, 8, 16, -13, 24, 0.7), (3, 8, 22, -22, 26, 1.3))


def describe(face: Face) -> np.ndarray:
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
        count = len(scored_classes(len(self.class_names)))
        require(count and len(self.ensembles) == count, "the trees do not fit the classes")
        for trees in self.ensembles:
            require_array(trees.features, "features", np.int32, (None, None), below=LAYOUT.length)
        require_array(self.gains, "gains", np.float64, (count,))
        require_array(self.offsets, "offsets", np.float64, (count,))

    def judge(self, face: Face) -> np.ndarray:
        row, log_odds = describe(face)[None], np.zeros(len(self.class_names))
        scores = [trees.score(row)[0] for trees in self.ensembles]
        log_odds[-len(scores) :] = self.gains * scores + self.offsets
        return softmax(log_odds)


def scored_classes(classes: int) -> range:
    return range(classes <= 2, classes)
