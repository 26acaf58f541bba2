"""The implicit shape model (Leibe, Leonardis and Schiele 2004): patches vote for the centre.

Each patch takes the nearest word of a codebook, and the word votes for where the object lies. The
votes have the largest margin (Maji and Malik 2009), here with a weight for each word at each place.
None is negative, so a hidden part only withholds its votes, and they are learned on partly covered
objects, so that no one part is relied on.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, cast

import numpy as np

from eyespot._fields import Range
from eyespot.methods.voting.codebook import MOST_WORDS, PATCH, Codebook
from eyespot.methods.voting.examples import covered, misplaced
from eyespot.methods.voting.max_margin import fit_votes
from eyespot.methods.voting.votes import Votes
from eyespot.parts.cells import Fhog
from eyespot.scanning.scorer import Window
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.holdout import train_calibrated
from eyespot.training.request import TrainRequest
from eyespot.training.settings import WindowCount
from eyespot.training.training_set import TrainingSet
from eyespot.training.window_trainer import WindowSettings, WindowTrainer
from eyespot.training.windows import Shape, class_shapes

_FEATURES = Fhog()

# These were chosen on a fifth of the UIUC training cars, pasted into scenes and covered.
_CELL_PIXELS = 7.5
"""The side of a cell on a class's small objects. The time goes as its inverse square."""
_OBJECT_CELLS = 8, 14
"""The least and largest size of a window."""
_LEVELS_PER_OCTAVE = 4
_UPSCALE_PENALTY = 0.5
"""The least that did as well there. More loses small objects, as the test stop signs showed."""
_PATCHES_PER_WORD = 60
_BACKGROUND_SHARE = 0.25
"""The codebook's patches of background, for each patch of an object."""


@dataclass(frozen=True)
class Settings(WindowSettings):
    """Those of `WindowSettings`, and two more.

    Attributes:
        words: the size of each class's codebook.
        covered: the share of the examples that are partly hidden behind background.
    """

    examples: WindowCount = 4000
    hard_negatives: WindowCount = 2000
    words: Annotated[int, Range(2, MOST_WORDS)] = 256
    covered: Annotated[float, Range(0, 1)] = 0.7


def train(request: TrainRequest, settings: Settings) -> WindowDetector:
    data = request.training_set(detail=_FEATURES.cell * _OBJECT_CELLS[1])
    return train_calibrated(data, _Trainer(data, settings, request.seed).fit)


class _Trainer:
    """Each class keeps the codebook of its first round, and has random numbers of its own."""

    def __init__(self, everything: TrainingSet, settings: Settings, seed: int) -> None:
        self.settings, self.seed = settings, seed
        self.windows = [_window(shape) for shape in class_shapes(everything)]
        self.rngs = np.random.default_rng(seed).spawn(len(self.windows))
        self.codebooks: dict[int, Codebook] = {}
        self.misplaced: list[list[np.ndarray]] = []
        build = partial(WindowDetector, method="voting", levels_per_octave=_LEVELS_PER_OCTAVE)
        self.miner = WindowTrainer(
            everything, _FEATURES, self.windows, settings, self._learn, build
        )

    def fit(self, data: TrainingSet, earlier: WindowDetector | None) -> WindowDetector:
        self.misplaced = [
            misplaced(data, _FEATURES, window, class_id, self.settings.examples, rng)
            for class_id, (window, rng) in enumerate(zip(self.windows, self.rngs, strict=True))
        ]
        detector = self.miner.fit(data, earlier and _penalised(earlier, self.miner, 0.0))
        return _penalised(detector, self.miner, _UPSCALE_PENALTY)

    def _learn(self, class_id: int, positives: np.ndarray, negatives: np.ndarray, _: bool) -> Votes:
        settings, rng = self.settings, self.rngs[class_id]
        if class_id not in self.codebooks:
            patches = _patches(positives, negatives, settings.words * _PATCHES_PER_WORD, rng)
            self.codebooks[class_id] = Codebook.learn(patches, settings.words, self.seed)
        codebook = self.codebooks[class_id]
        positives = covered(positives, negatives, settings.covered, rng)
        words = codebook.words_in(np.concatenate([positives, negatives, *self.misplaced[class_id]]))
        labels = np.where(np.arange(len(words)) < len(positives), 1.0, -1.0)
        votes, bias = fit_votes(words, labels, len(codebook))
        return Votes(window=self.windows[class_id], codebook=codebook, votes=votes, bias=bias)


def _penalised(detector: WindowDetector, miner: WindowTrainer, penalty: float) -> WindowDetector:
    """Mining goes without the penalty: the false alarms of enlarged levels teach at every size."""
    scorers = (
        replace(cast(Votes, scorer), usual_scale=scale, upscale_penalty=penalty)
        for scorer, scale in zip(detector.scorers, miner.usual_scales, strict=True)
    )
    return replace(detector, scorers=tuple(scorers))


def _window(shape: Shape) -> Window:
    """Without a margin: votes from around the object only make it lose more when it is covered."""
    window = Window.fitting(shape.aspect, shape.cells(_CELL_PIXELS, _OBJECT_CELLS), 0)
    return replace(window, rows=max(window.rows, PATCH), columns=max(window.columns, PATCH))


def _patches(
    positives: np.ndarray, negatives: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """`count` patches of the objects, and fewer of the background."""
    patches = []
    for windows, share in ((positives, 1), (negatives, _BACKGROUND_SHARE)):
        every = np.lib.stride_tricks.sliding_window_view(windows, (PATCH, PATCH), (1, 2))
        picked = rng.integers(every.shape[:3], size=(int(count * share), 3))
        patches.append(np.moveaxis(every[tuple(picked.T)], 1, -1))
    return np.concatenate(patches)
