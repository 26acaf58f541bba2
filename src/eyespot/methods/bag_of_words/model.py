"""Lazebnik, Schmid and Ponce (2006): counts of visual words in a spatial pyramid, and an SVM."""

from dataclasses import dataclass

import numpy as np

from eyespot.classifier import Classifier
from eyespot.features.embedding import Embedder
from eyespot.learn.learner import Learner
from eyespot.learn.vocabulary import Vocabulary
from eyespot.methods.bag_of_words.words import count_words, pyramid, pyramid_length
from eyespot.ops.grey import to_grey
from eyespot.storage import require


@dataclass(frozen=True, eq=False, kw_only=True)
class BagOfWords(Classifier, kind="bag-of-words"):
    """With an `embedder`, its description of the picture follows the counts."""

    vocabulary: Vocabulary
    mirror: bool
    learner: Learner
    embedder: Embedder | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(len(self.vocabulary) % 2 == 0, "a word has no mirror image")
        features = sum(part_lengths(self.vocabulary, self.mirror, self.embedder))
        require(len(self.learner.mean) == features, "a word has no weight")
        require(self.learner.classes == len(self.class_names), "a class has no weights")

    @property
    def credit(self) -> str:
        """Who made the pretrained weights in it, and their licence; empty if it has none."""
        return self.embedder.credit if self.embedder else ""

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        vector = describe(pixels, self.vocabulary, self.mirror, self.embedder)
        return np.asarray(self.learner.probabilities(vector[None])[0])


def describe(
    pixels: np.ndarray, vocabulary: Vocabulary, mirror: bool, embedder: Embedder | None
) -> np.ndarray:
    words = pyramid(count_words(to_grey(pixels), vocabulary)[None], mirror)[0]
    return np.concatenate([words, embedder.describe(pixels, mirror)]) if embedder else words


def part_lengths(vocabulary: Vocabulary, mirror: bool, embedder: Embedder | None) -> list[int]:
    """Those of the descriptors that `describe` joins."""
    return [pyramid_length(len(vocabulary), mirror), *(embedder.part_lengths if embedder else ())]
