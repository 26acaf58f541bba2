"""Learning a vocabulary, and a classifier of its histograms."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from eyespot._fields import Range
from eyespot._native.threads import parallel_map, parallel_stream, serial_libraries
from eyespot.errors import TrainingError
from eyespot.features.backbone import weights_or_warning
from eyespot.features.embedding import Embedder
from eyespot.io.images import read_pixels
from eyespot.io.sample import Sample
from eyespot.learn.learner import fit_calibrated
from eyespot.learn.vocabulary import Vocabulary
from eyespot.methods.bag_of_words.model import BagOfWords, describe, part_lengths
from eyespot.methods.bag_of_words.ridge import MOST_EXAMPLES, RidgeClassifier
from eyespot.methods.bag_of_words.words import (
    AREA,
    count_words,
    learn_words,
    pyramid,
    sample_codes,
)
from eyespot.ops.grey import to_grey

_VOCABULARY_PICTURES = 150
_CODES_PER_PICTURE = 300
_TRIAL_PICTURES = 500
# These two were chosen by cross-validation on the training pictures of `categories`.
_RIDGE = 0.2
_CLEAR_LEAD = 0.02
_WITHOUT_WEIGHTS = (
    "Trained on visual words alone, without the pretrained features, which make far fewer mistakes."
)


@dataclass(frozen=True)
class ClassifierSettings:
    """The options of `bag-of-words`.

    Attributes:
        words: the size of the vocabulary.
        mirror: whether a mirror image is of the same class. By default it is, unless the training
            pictures show that left and right matter.
        pretrained: describe each picture by the pretrained backbone too.
    """

    words: Annotated[int, Range(2, 8192)] = 1024
    mirror: bool | None = None
    pretrained: bool = True


def train_classifier(
    pictures: Mapping[str, Sequence[Sample]], settings: ClassifierSettings, seed: int
) -> BagOfWords:
    if len(pictures) < 2:
        raise TrainingError("A classifier needs at least two classes, each in its own folder.")
    samples = [sample for group in pictures.values() for sample in group]
    classes = np.arange(len(pictures)).repeat([len(group) for group in pictures.values()])
    order, log = np.random.default_rng(seed).permutation(len(samples)), logging.getLogger("eyespot")

    weights = weights_or_warning(_WITHOUT_WEIGHTS) if settings.pretrained else None
    embedder = Embedder.from_weights(weights) if weights else None

    log.info("Learning %d words.", settings.words)
    chosen = [samples[n] for n in order[:_VOCABULARY_PICTURES]]
    each = _CODES_PER_PICTURE * _VOCABULARY_PICTURES // len(chosen)
    codes = parallel_map(lambda sample: _some_codes(sample, each, seed), chosen)
    vocabulary = learn_words(np.concatenate(codes), settings.words, seed)

    mirror, trial = settings.mirror, order[:_TRIAL_PICTURES]
    if mirror is None:
        mirror = _mirror_is_harmless([samples[n] for n in trial], classes[trial], vocabulary)

    log.info("Describing %d pictures.", len(samples))
    parts = part_lengths(vocabulary, mirror, embedder)
    rows = parallel_stream(lambda s: describe(_pixels(s), vocabulary, mirror, embedder), samples)
    examples = np.fromiter(rows, np.dtype((np.float32, sum(parts))), len(samples))
    classifier = RidgeClassifier if embedder and len(samples) <= MOST_EXAMPLES else "linear-svm"
    return BagOfWords(
        method="bag-of-words",
        class_names=tuple(pictures),
        vocabulary=vocabulary,
        mirror=mirror,
        learner=fit_calibrated(examples, classes, classifier, parts=parts, seed=seed),
        embedder=embedder,
    )


def _pixels(sample: Sample) -> np.ndarray:
    # Twice the side that is needed, so that the decoder's own reduction leaves no trace.
    scale = 2 * math.sqrt(AREA / math.prod(sample.size))
    return read_pixels(sample.path, scale) if sample.path else sample.image


def _grey(sample: Sample) -> np.ndarray:
    return to_grey(_pixels(sample))


def _mirror_is_harmless(
    samples: Sequence[Sample], classes: np.ndarray, vocabulary: Vocabulary
) -> bool:
    counts = np.array(parallel_map(lambda sample: count_words(_grey(sample), vocabulary), samples))
    plain, pooled = (_accuracy(pyramid(counts, mirror), classes) for mirror in (False, True))
    return plain < pooled + _CLEAR_LEAD


def _some_codes(sample: Sample, count: int, seed: int) -> np.ndarray:
    codes = sample_codes(_grey(sample))
    return codes[np.random.default_rng(seed).permutation(len(codes))[:count]]


def _accuracy(examples: np.ndarray, classes: np.ndarray) -> float:
    """That of ridge regression on each picture left out in turn, which has a closed form."""
    examples -= examples.mean(0)
    targets = np.eye(classes.max() + 1)[classes]
    with serial_libraries():
        products = (examples @ examples.T).astype(float)
        products /= products.diagonal().mean() or 1
        inverse = np.linalg.inv(products + 1 + _RIDGE * np.eye(len(classes)))
        guesses = targets - inverse @ targets / inverse.diagonal()[:, None]
    return float((guesses.argmax(1) == classes).mean())
