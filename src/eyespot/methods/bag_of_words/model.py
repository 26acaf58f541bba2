"""Lazebnik, Schmid and Ponce (2006): counts of visual words in a spatial pyramid, and an SVM."""

from dataclasses import dataclass

import numpy as np

from eyespot.classifier import Classifier
from eyespot.learn.learner import Learner
from eyespot.learn.vocabulary import Vocabulary
from eyespot.methods.bag_of_words.words import count_words, pyramid, pyramid_length
from eyespot.ops.grey import to_grey
from eyespot.storage import require


@dataclass(frozen=True, eq=False, kw_only=True)
class BagOfWords(Classifier, kind="bag-of-words"):
    vocabulary: Vocabulary
    mirror: bool
    learner: Learner

    def __post_init__(self) -> None:
        super().__post_init__()
        require(len(self.vocabulary) % 2 == 0, "a word has no mirror image")
        features = pyramid_length(len(self.vocabulary), self.mirror)
        require(len(self.learner.mean) == features, "a word has no weight")
        require(self.learner.classes == len(self.class_names), "a class has no weights")

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        counts = count_words(to_grey(pixels), self.vocabulary)
        return np.asarray(self.learner.probabilities(pyramid(counts[None], self.mirror))[0])
