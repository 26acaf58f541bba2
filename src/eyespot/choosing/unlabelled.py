"""Pictures that an export lists without boxes, although nobody has looked at them yet.

Taken as background, they would teach a model to miss its objects.
"""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.errors import EyespotWarning
from eyespot.features.channels import Channels
from eyespot.io.notes import counted
from eyespot.io.sample import Sample
from eyespot.methods.channels import train as channels
from eyespot.training.holdout import search_picture
from eyespot.training.training_set import TrainingImage, TrainingSet

_WORTH_CHECKING = 0.15
"""A smaller share of unlabelled pictures does little harm."""
_MOST_PICTURES = 40
_EFFORT = 0.3
_SURE = 0.7
_AS_MANY = 0.4
"""Against the labelled pictures, which the model has seen and so does better on.

With one class of a training split kept, its look-alikes in truly empty pictures mostly stay below.
"""
_FEWEST = 0.1
"""Finds in an empty picture. A model that is too weak for the object has a stray hit in 40."""


def without_unlabelled(data: TrainingSet, negatives: Sequence[Sample]) -> TrainingSet:
    """Leave out the empty pictures if a small model finds about as much there as in the others."""
    given, rng = set(map(id, negatives)), np.random.default_rng(data.seed)
    # A picture with boxes of classes that are not being learned has been looked at.
    unmarked = data.where(lambda p: p.background and not len(p.sample.labels))
    empty = unmarked.where(lambda p: id(p.sample) not in given)
    labelled = data.where(lambda p: len(p.objects) and p.background)
    if not len(labelled) or len(empty) < _WORTH_CHECKING * (len(empty) + len(labelled)):
        return data
    ours, theirs = (own.shuffled(rng)[:_MOST_PICTURES] for own in (labelled, empty))
    if all(own.objects.size.max() ** 2 > 0.5 * np.prod(own.pixels.shape[:2]) for own in ours):
        return data  # Tight crops teach too little of the background to judge by.
    logging.getLogger("eyespot").info("Checking that the pictures without boxes are empty.")
    as_one = [replace(own, labels=own.labels.replace(class_id=0)) for own in ours]
    some = replace(data, pictures=tuple(as_one), class_names=("object",))
    settings = channels.Settings(effort=_EFFORT, min_size=max(0.7 * some.objects.size.min(), 14))
    model = channels.prepare(some, Channels(), settings, verify=False).fit(some, None)

    def sure(picture: TrainingImage) -> int:
        return int((model.calibrated(search_picture(model, picture)).confidence > _SURE).sum())

    usual, found = (np.mean(parallel_map(sure, own)) for own in (ours, theirs))
    if found < _FEWEST or not found > _AS_MANY * usual > 0:
        return data
    note = (
        f"Left out {counted(len(empty), 'picture')} without boxes, such as {empty[0].sample.name}: "
        f"they seem not to be labelled yet. A first model finds {found:.1f} objects in each, and "
        f"{usual:.1f} in each labelled one. Give pictures that are really empty as negatives."
    )
    warnings.warn(note, EyespotWarning, stacklevel=2)
    left_out = set(empty)
    return replace(data.where(lambda p: p not in left_out), notes=(*data.notes, note))
