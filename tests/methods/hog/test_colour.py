from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support.walkers import average_precision

import eyespot
from eyespot import Detections, ModelError, Sample
from eyespot.methods.hog.colour import ColourDescriptor, ColourRescorer, cell_colours, to_rgb
from eyespot.report.figures import show
from eyespot.scanning.scorer import Window

SMALL = {"examples": 150, "hard_negatives": 300, "rounds": 1, "mirror": True}
RED, BLUE = (200, 90, 90), (90, 90, 200)


def discs(seed):
    """Three discs with the same gradients, of which only the red one is labelled."""
    rng = np.random.default_rng(seed)
    picture = Image.fromarray(rng.integers(84, 96, (90, 180, 3), np.uint8))
    corners = np.c_[rng.permutation([12, 72, 132]), rng.integers(10, 50, 3)]
    boxes = np.c_[corners, corners + rng.integers(26, 34)]
    for box, colour in zip(boxes.tolist(), (RED, BLUE, BLUE), strict=True):
        ImageDraw.Draw(picture).ellipse(box, colour)
    return Sample(np.asarray(picture), Detections(boxes[:1]))


TRAIN, TEST = list(map(discs, range(12))), list(map(discs, range(100, 110)))


def precision(detector):
    return average_precision(TEST, [detector.detect(s.image, min_confidence=0) for s in TEST])


@pytest.fixture(scope="module")
def detector():
    return eyespot.train(TRAIN, method="hog", **SMALL)


def test_colour_tells_objects_of_one_outline_apart(detector):
    assert precision(detector) > 0.95
    assert precision(eyespot.train(TRAIN, method="hog", rescore=False, **SMALL)) < 0.8


def test_small_objects_get_small_cells_unless_a_window_is_given(detector):
    assert detector.features.cell == 4
    given = eyespot.train(TRAIN, method="hog", window=(48, 48), **{**SMALL, "rounds": 0})
    assert given.features.cell == 8


def test_the_figure_shows_the_colours_that_count(detector):
    bars = show(detector, TEST[0].image).subfigs[-1].axes[0].patches
    red, green, blue, _ = max(bars, key=lambda bar: bar.get_height()).get_facecolor()
    assert red > 1.3 * max(green, blue)


@pytest.mark.parametrize("planes", [RED, (70,)])
def test_a_plain_crop_has_no_layout_and_fills_one_bin(planes):
    colours = cell_colours(np.tile(np.uint8(planes).reshape(-1, 1, 1, 1), (1, 1, 20, 20)))
    np.testing.assert_allclose(to_rgb(colours[0, 0, 0]) * 255, np.resize(planes, 3), atol=0.01)
    palette = np.stack([colours[0, 0, 0] + 0.5, colours[0, 0, 0]])
    values = ColourDescriptor(Window(10, 10, 6, 6), palette, 0.001).describe(colours)[0]
    np.testing.assert_allclose(values, [0] * 300 + [0, 1] * 3, atol=1e-3)


def test_parts_that_do_not_fit_are_refused(detector):
    rescorer = detector.refiners[-1]
    assert isinstance(rescorer, ColourRescorer)
    for change in (
        lambda: replace(rescorer, weights=rescorer.weights[1:]),
        lambda: replace(rescorer.descriptor, variance=0.0),
        lambda: replace(detector, refiners=(replace(rescorer, class_id=1),)),
    ):
        with pytest.raises(ModelError):
            change()
