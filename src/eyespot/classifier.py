"""What every classifier of whole pictures offers, whatever its method."""

from dataclasses import dataclass

import numpy as np

from eyespot.io.images import ImageLike, as_pixels
from eyespot.storage import Stored


@dataclass(frozen=True, eq=False)
class Classification:
    """One answer. `class_id` is -1, and the name "unknown", when no class fits."""

    class_id: int
    class_name: str
    confidence: float
    probabilities: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(Stored):
    """Names a whole picture. It never changes, so threads and processes may share it."""

    method: str
    class_names: tuple[str, ...]

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        """The method itself: a probability per class, from contiguous grey or RGB bytes.

        What is missing from a sum of one is the probability that it is none of them.
        """
        raise NotImplementedError

    def classify(self, image: ImageLike, *, bgr: bool = False) -> Classification:
        probabilities = self.probabilities(as_pixels(image, bgr=bgr))
        best, stranger = int(probabilities.argmax()), 1 - float(probabilities.sum())
        if stranger > probabilities[best]:
            return Classification(-1, "unknown", stranger, probabilities)
        return Classification(
            best, self.class_names[best], float(probabilities[best]), probabilities
        )
