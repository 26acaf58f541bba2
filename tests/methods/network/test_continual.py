"""Rounds that keep their views and weights."""

import numpy as np
import pytest

import eyespot
from eyespot.apps.teach.label_store import ClassList
from eyespot.apps.teach.rounds import Rounds
from eyespot.io.synthetic.scenes import make_scene

pytestmark = pytest.mark.usefixtures("published_weights")
SCENES = [make_scene(seed, size=(200, 160)) for seed in range(20)]
NAME = str(SCENES[0].labels.class_name[0])


def test_rounds_follow_the_labels_as_they_change():
    rounds, classes = Rounds(), ClassList(("unused", NAME))
    model = rounds.train(SCENES[:8], classes, seed=0)
    trainer = rounds._trainer
    assert model.improving and model.detector.training.held_back_pictures == 2

    model = rounds.train(SCENES[:12], classes, seed=0)
    assert rounds._trainer is trainer and model.detector.method == "network"
    assert model.ap50 > 0.7 and model.detector.training.held_back_pictures == 6
    found = model.detector.detect([scene.image for scene in SCENES[12:]])
    assert {name for own in found for name in own.class_name} == {NAME}
    assert eyespot.evaluate(model.detector, SCENES[12:]).ap50 > 0.8

    # No view may go on teaching boxes that were deleted, or pictures that were taken out.
    kept = [SCENES[0], *(scene.with_labels(eyespot.Detections()) for scene in SCENES[1:4])]
    model = rounds.train(kept, classes, seed=0)
    assert not model.improving
    assert len({name for own in trainer._sources for name in own}) == len(kept)
    assert len(trainer._sources) == len(trainer._trainer.views)
    assert np.isfinite(model.detector.threshold)
