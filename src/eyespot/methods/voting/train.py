"""The implicit shape model (Leibe, Leonardis and Schiele 2004): patches vote for the centre.

Each word of a codebook votes for where objects lay around it in training. An SVM then weighs the
words (Maji and Malik 2009). No weight is negative, so a hidden part only withholds its votes.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from eyespot._fields import Range
from eyespot.learn.svm import fit_svm
from eyespot.methods.voting.codebook import MOST_WORDS, PATCH, Codebook
from eyespot.methods.voting.votes import Votes
from eyespot.parts.cells import Fhog
from eyespot.scanning.scorer import Scorer, Window
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.request import TrainRequest
from eyespot.training.settings import WindowCount
from eyespot.training.window_trainer import (
    Shape,
    WindowSettings,
    WindowTrainer,
    class_shapes,
    labelled,
)

_OBJECT_CELLS = 8, 14
_PATCHES_PER_WORD = 60
_BLUR = 0.6
_COST = 0.05


@dataclass(frozen=True)
class Settings(WindowSettings):
    """Those of `WindowSettings`, and `words`: the size of each class's codebook."""

    examples: WindowCount = 2000
    hard_negatives: WindowCount = 2000
    words: Annotated[int, Range(2, MOST_WORDS)] = 192


def train(request: TrainRequest, settings: Settings) -> WindowDetector:
    data, features = request.training_set(detail=112), Fhog()
    windows = [_window(shape) for shape in class_shapes(data)]
    # Each class keeps the codebook of its first round, with the words' counts in the background.
    codebooks: dict[int, tuple[Codebook, np.ndarray]] = {}

    def learn(class_id: int, positives: np.ndarray, negatives: np.ndarray, _: bool) -> Scorer:
        if class_id not in codebooks:
            codebook = _learn_codebook(positives, negatives, settings.words, request.seed)
            words = codebook.words_in(negatives).ravel()
            codebooks[class_id] = codebook, np.bincount(words, minlength=len(codebook))
        return _learn_votes(windows[class_id], *codebooks[class_id], positives, negatives)

    build = partial(WindowDetector, method="voting", levels_per_octave=6)
    return WindowTrainer(data, features, windows, settings, learn, build).train()


def _window(shape: Shape) -> Window:
    """Without a margin: votes from around the object only make it lose more when it is covered."""
    window = Window.fitting(shape.aspect, float(np.clip(shape.small / 4, *_OBJECT_CELLS)), 0)
    return replace(window, rows=max(window.rows, PATCH), columns=max(window.columns, PATCH))


def _learn_codebook(
    positives: np.ndarray, negatives: np.ndarray, count: int, seed: int
) -> Codebook:
    """From patches of the objects, and a quarter as many of the background."""
    rng, patches = np.random.default_rng(seed), []
    for windows, share in ((positives, 1), (negatives, 4)):
        every = np.lib.stride_tricks.sliding_window_view(windows, (PATCH, PATCH), (1, 2))
        picked = rng.integers(every.shape[:3], size=(count * _PATCHES_PER_WORD // share, 3))
        patches.append(np.moveaxis(every[tuple(picked.T)], 1, -1))
    return Codebook.learn(np.concatenate(patches), count, seed)


def _learn_votes(
    window: Window,
    codebook: Codebook,
    usual: np.ndarray,
    positives: np.ndarray,
    negatives: np.ndarray,
) -> Votes:
    """A vote tells how much likelier its word is at that place than anywhere in the background."""
    from scipy.ndimage import gaussian_filter

    own, others = codebook.words_in(positives), codebook.words_in(negatives)
    count, places = len(usual), np.arange(own[0].size).reshape(own.shape[1:])
    seen = np.bincount(
        (own.astype(int) * places.size + places).ravel(), minlength=count * places.size
    )
    shares = gaussian_filter(seen.reshape(count, *places.shape) / len(own), _BLUR, axes=(1, 2))
    votes = np.log1p(shares / ((usual + 1) / usual.sum() + 0.1 / count)[:, None, None])
    words, labels = labelled(own, others)
    slots = words + count * np.arange(len(words))[:, None]
    cast = votes.reshape(count, -1)[words, places.ravel()]
    totals = np.bincount(slots.ravel(), cast.ravel(), count * len(words)).reshape(-1, count)
    svm = fit_svm(
        totals / np.sqrt(places.size), labels, _COST, floor=0, squared=True, tolerance=0.1
    )
    weighed = votes * (svm.weights / np.sqrt(places.size))[:, None, None]
    return Votes(window=window, codebook=codebook, votes=weighed.astype(np.float32), bias=svm.bias)
