"""What every classifier of whole pictures offers, whatever its method."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from eyespot.io.images import ImageLike, as_pixels
from eyespot.io.pages import check_single
from eyespot.io.sketches import SKETCH_LENGTH
from eyespot.learn.risk import Losses, least_risk, loss_matrix
from eyespot.storage import Model, require, require_array

UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Classification:
    """One answer. `class_id` is -1, and the name "unknown", when no class fits."""

    class_id: int
    class_name: str
    confidence: float
    probabilities: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(Model):
    """Names a whole picture. It never changes, so threads and processes may share it.

    Attributes:
        losses: [truth, answer] over the classes and then "unknown"; None if all mistakes are equal.
        fingerprints, sketches: those of the pictures that it learned from.
    """

    method: str
    class_names: tuple[str, ...]
    losses: np.ndarray | None = field(default=None, repr=False)
    fingerprints: np.ndarray | None = field(default=None, repr=False)
    sketches: np.ndarray | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        require(all(isinstance(name, str) for name in self.class_names), "a class has no name")
        if self.losses is not None:
            require_array(self.losses, "losses", np.float64, (len(self.class_names) + 1,) * 2)
        if self.fingerprints is not None:
            require_array(self.fingerprints, "fingerprints", np.uint64, (None,))
        if self.sketches is not None:
            require_array(self.sketches, "sketches", np.float32, (None, SKETCH_LENGTH))

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        """The method itself: a probability per class, from contiguous grey or RGB bytes.

        What is missing from a sum of one is the probability that it is none of them.
        """
        raise NotImplementedError

    def classify(self, image: ImageLike, *, bgr: bool = False) -> Classification:
        """Name an RGB or grey array, a Pillow image or a path."""
        check_single(image)
        return self.decide(self.probabilities(as_pixels(image, bgr=bgr)))

    def decide(self, probabilities: np.ndarray) -> Classification:
        """The answer of least expected loss. Its confidence is its own probability."""
        chances = np.append(probabilities, max(1 - float(probabilities.sum()), 0))
        # Where a picture must be of some class, "unknown" is an answer only if a loss invites it.
        invited = self.losses is not None and (self.losses[:-1, -1] != 1).any()
        answers = len(chances) - (chances[-1] < 1e-5 and not invited)
        losses = None if self.losses is None else self.losses[:answers, :answers]
        best = int(least_risk(chances[:answers], losses))
        if best == len(self.class_names):
            return Classification(-1, UNKNOWN, float(chances[best]), probabilities)
        return Classification(best, self.class_names[best], float(chances[best]), probabilities)

    def with_losses(self, losses: Losses) -> Self:
        """A copy that weighs mistakes: `{("4", "9"): 5}` makes calling a 4 a 9 cost 5, not 1."""
        return replace(self, losses=loss_matrix((*self.class_names, UNKNOWN), losses))
