import numpy as np
import pytest
from support import RELEASED

import eyespot
from eyespot.methods.cascade.survivors import level_at, scan_level
from eyespot.ops.grey import to_grey
from eyespot.report.figures import show

SAVED = RELEASED / "cascade"


def titles(figure):
    return [axes.get_title() for axes in figure.axes]


@pytest.mark.parametrize("method", ["haar", "lbp"])
def test_the_figure_counts_the_windows_that_survive_around_a_found_object(method):
    detector = eyespot.load(SAVED / f"{method}.safetensors")
    picture, scorer = eyespot.read_image(SAVED / "scene.png"), detector.scorers[0]
    box = detector.detect(picture).xyxy[0]
    level = level_at(scorer, to_grey(picture), box)
    found = scan_level(scorer.cascade, level)
    middles = (found.origins + np.divide(scorer.cascade.window, 2)) / level.grey.shape[1] * 160
    assert np.hypot(*(middles - (box[:2] + box[2:]) / 2).T).min() < 4
    assert level.window.shape == scorer.cascade.window[::-1]
    drawn = titles(show(detector, picture))
    assert "best candidate" in drawn
    assert f"after stage {len(scorer.cascade)}: {len(found.scores)}" in drawn


@pytest.mark.parametrize("shape", [None, (3, 5), (40, 900)])
def test_without_an_object_the_features_lie_on_the_mean(shape):
    picture = shape and np.zeros(shape, np.uint8)
    assert "mean object" in titles(show(eyespot.load(SAVED / "haar.safetensors"), picture))
