"""Learning a vocabulary, and a classifier of its histograms."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from eyespot._fields import Range
from eyespot._native.threads import parallel_map, serial_libraries
from eyespot.errors import TrainingError
from eyespot.io.images import read_pixels
from eyespot.io.sample import Sample
from eyespot.learn.learner import fit_calibrated
from eyespot.methods.bag_of_words.model import BagOfWords
from eyespot.methods.bag_of_words.words import (
    AREA,
    count_words,
    learn_words,
    pyramid,
    pyramid_length,
    sample_codes,
)
from eyespot.ops.grey import to_grey

_VOCABULARY_PICTURES = 150
_CODES_PER_PICTURE = 300
_TRIAL_PICTURES = 500
_PIECE = 64
_RIDGE = 0.2
_CLEAR_LEAD = 0.02


@dataclass(frozen=True)
class ClassifierSettings:
    """The size of the vocabulary, and whether a mirror image is of the same class.

    By default `mirror` is on, unless the training pictures show that left and right matter.
    """

    words: Annotated[int, Range(2, 8192)] = 1024
    mirror: bool | None = None


def train_classifier(
    pictures: Mapping[str, Sequence[Sample]], settings: ClassifierSettings, seed: int
) -> BagOfWords:
    if len(pictures) < 2:
        raise TrainingError("A classifier needs at least two classes, each in its own folder.")
    samples = [sample for group in pictures.values() for sample in group]
    classes = np.arange(len(pictures)).repeat([len(group) for group in pictures.values()])
    order, log = np.random.default_rng(seed).permutation(len(samples)), logging.getLogger("eyespot")

    log.info("Learning %d words.", settings.words)
    chosen = [samples[n] for n in order[:_VOCABULARY_PICTURES]]
    each = _CODES_PER_PICTURE * _VOCABULARY_PICTURES // len(chosen)
    codes = parallel_map(lambda sample: _some_codes(sample, each, seed), chosen)
    vocabulary = learn_words(np.concatenate(codes), settings.words, seed)

    log.info("Counting them in %d pictures.", len(samples))
    counts = np.array(parallel_map(lambda sample: count_words(_grey(sample), vocabulary), samples))
    mirror, trial = settings.mirror, order[:_TRIAL_PICTURES]
    if mirror is None:
        plain, pooled = (
            _accuracy(pyramid(counts[trial], m), classes[trial]) for m in (False, True)
        )
        mirror = plain < pooled + _CLEAR_LEAD
    # Piece by piece, since describing takes several times the memory of the result.
    examples = np.empty((len(counts), pyramid_length(len(vocabulary), mirror)), np.float32)
    for start in range(0, len(counts), _PIECE):
        examples[start : start + _PIECE] = pyramid(counts[start : start + _PIECE], mirror)
    del counts
    return BagOfWords(
        method="bag-of-words",
        class_names=tuple(pictures),
        vocabulary=vocabulary,
        mirror=mirror,
        learner=fit_calibrated(examples, classes, "linear-svm", seed=seed),
    )


def _grey(sample: Sample) -> np.ndarray:
    # Twice the side that is needed, so that the decoder's own reduction leaves no trace.
    scale = 2 * math.sqrt(AREA / math.prod(sample.size))
    return to_grey(read_pixels(sample.path, scale) if sample.path else sample.image)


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
