"""The quick training that follows each edit. Its process keeps what the last round worked out."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from eyespot.apps.teach.label_store import ClassList
from eyespot.apps.teach.model import TaughtModel, train
from eyespot.errors import ModelError
from eyespot.features.backbone import find_weights
from eyespot.io.sample import Sample
from eyespot.methods.network.continual import ContinualTrainer
from eyespot.methods.network.train import DETAIL, LEAST_PICTURE
from eyespot.training.request import TrainRequest

_EFFORT, _EFFORT_OBJECTS = 0.4, 120
"""`channels` gets this effort for so many objects, and less for more, to end in about a second."""
_NO_NETWORK = (
    "The pretrained weights could not be had, so these proposals come from 'channels', which does "
    "badly on objects that bend or vary. Run `eyespot models fetch backbone`, and start again."
)


class Rounds:
    """Trains `network` a little further each time; without its weights, `channels` anew."""

    def __init__(self) -> None:
        self._weights: Path | None = None
        self._trainer: ContinualTrainer | None = None
        with suppress(ModelError):
            self._weights = find_weights()

    def train(self, samples: Sequence[Sample], classes: ClassList, seed: int) -> TaughtModel:
        if self._weights is None:
            return _train_channels(samples, classes, seed)
        with warnings.catch_warnings(action="ignore"):  # The model's notes say the same.
            data = TrainRequest(samples, seed=seed).training_set(
                detail=DETAIL, least_size=LEAST_PICTURE
            )
        # A class that gets its first box then needs no new network.
        data = data.among(classes.names)
        trainer, self._trainer = self._trainer, None  # A round that fails leaves nothing behind.
        if not (trainer and trainer.suits(data)):
            trainer = ContinualTrainer(data, self._weights)
        model = TaughtModel.of(trainer.learn(data), classes)
        self._trainer = trainer
        return replace(model, improving=trainer.is_behind(data))


def _train_channels(samples: Sequence[Sample], classes: ClassList, seed: int) -> TaughtModel:
    objects = max(sum(len(sample.labels) for sample in samples), 1)
    effort = max(_EFFORT * min(_EFFORT_OBJECTS / objects, 1) ** 0.5, 0.05)
    model = train(samples, classes, method="channels", effort=effort, seed=seed)
    return replace(model, detector=model.detector.with_note(_NO_NETWORK))


@lru_cache(maxsize=1)
def _rounds_of(learner: object) -> Rounds:
    return Rounds()


def train_round(
    samples: Sequence[Sample], classes: ClassList, *, learner: object, seed: int
) -> TaughtModel:
    """It goes on from the last round in this process, if that was of the same `learner`."""
    return _rounds_of(learner).train(samples, classes, seed)
