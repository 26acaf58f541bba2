"""The window machine, driven by the simplest features and scorer there are."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.signal import correlate

import eyespot
from eyespot import Detections, Sample
from eyespot.features.base import Features
from eyespot.ops.boxes import iou
from eyespot.ops.resize import shrink
from eyespot.scanning import tiles
from eyespot.scanning.scorer import Hits, Scorer, Window
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.augment import augmented_windows
from eyespot.training.holdout import train_calibrated
from eyespot.training.mining import bootstrap, random_negatives
from eyespot.training.request import TrainRequest


class Brightness(Features):
    cell = 2

    def compute(self, planes):
        height, width = (side // 2 for side in planes.shape[1:])
        return shrink(planes[0, : 2 * height, : 2 * width].copy(), width, height)[None] / 255


@dataclass(frozen=True, eq=False, kw_only=True)
class Template(Scorer):
    weights: np.ndarray
    bias: float

    def check(self, features):
        pass

    def scan(self, pyramid, index):
        cells = pyramid[index]
        if np.less(cells.shape, self.weights.shape).any():
            return None
        return Hits.above(index, correlate(cells, self.weights, "valid")[0] + self.bias, -0.5)


def scene(x, y, side, shape=(90, 120), seed=0):
    """A bright tile with a dark upper middle."""
    pixels = np.random.default_rng(seed).integers(90, size=shape, dtype=np.uint8)
    pixels[y : y + side, x : x + side] = 230
    pixels[y : y + side // 2, x + side // 3 : x + side - side // 3] = 20
    return Sample(pixels, Detections([x, y, x + side, y + side]))


def fit(data, earlier):
    from sklearn.linear_model import RidgeClassifier

    features, window, rng = Brightness(), Window.fitting(1, 8), np.random.default_rng(0)
    positives = augmented_windows(data, features, window, 200, rng=rng)

    def refit(_, negatives):
        rows = np.concatenate([positives, negatives[0]]).reshape(-1, 100)
        line = RidgeClassifier().fit(rows, np.arange(len(rows)) < len(positives))
        scorer = Template(
            window=window, weights=line.coef_.reshape(1, 10, 10), bias=line.intercept_[0]
        )
        return WindowDetector(
            method="test",
            class_names=data.class_names,
            features=features,
            scorers=(scorer,),
            sizes=(data.size_range(),),
        )

    first = random_negatives(data, features, window, 300, rng=rng)
    return bootstrap(data, [first], refit, rounds=1, count=200, keep=500, rng=rng)[0]


@pytest.fixture(scope="module")
def detector():
    rng = np.random.default_rng(0)
    samples = [scene(*rng.integers(5, 45, 2), rng.integers(28, 40), seed=n) for n in range(12)]
    return train_calibrated(TrainRequest(samples).training_set(), fit)


def overlap_of_best(found, sample):
    return iou(found.xyxy[:1], sample.labels.xyxy).max(initial=0)


def test_it_learns_and_reports(detector):
    sample = scene(70, 40, 33)
    found = detector.detect(sample.image)
    assert len(found) == 1
    assert overlap_of_best(found, sample) > 0.8
    assert detector.training.figures[0].ap50 == 1
    assert detector.training.held_back_pictures >= 3


def test_default_sizes_follow_the_picture(detector):
    sample = scene(200, 100, 200, (540, 720))
    assert overlap_of_best(detector.detect(sample.image, min_size=60), sample) > 0.8


def test_size_limits_and_region(detector):
    sample = scene(70, 40, 33)
    assert not len(detector.detect(sample.image, min_size=55))
    assert not len(detector.detect(sample.image, max_size=20))
    assert not len(detector.detect(sample.image, region=(0, 0, 60, 90)))
    assert overlap_of_best(detector.detect(sample.image, region=(50, 20, 120, 90)), sample) > 0.8


def test_a_turned_object_gets_its_angle_and_corners(detector):
    turned = np.rot90(scene(70, 40, 33).image, -1)
    found = detector.detect(turned, angles=[0, 90, 180, 270])[0]
    assert found.angle.tolist() == [90]
    assert found.corners[0] == pytest.approx(
        np.array([[50, 70], [50, 103], [17, 103], [17, 70]]), abs=3
    )


def test_tiles_find_each_object_once(detector, monkeypatch):
    monkeypatch.setattr(tiles, "_TILE_PIXELS", 100)
    monkeypatch.setattr(tiles, "_MARGIN_PIXELS", 7)
    sample = scene(40, 30, 33)
    found = detector.detect(np.tile(sample.image, (3, 3, 1)), min_size=25, max_size=90)
    shifts = np.array([[x * 120, y * 90] * 2 for x, y in np.ndindex(3, 3)])
    assert len(found) == 9
    assert (iou(found.xyxy, sample.labels.xyxy + shifts).max(0) > 0.75).all()


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (200, 2), (90, 120)])
def test_tiny_and_blank_pictures_hold_nothing(detector, shape):
    assert detector.detect(np.zeros(shape, np.uint8)).xyxy.shape == (0, 4)


def test_too_many_windows_are_refused(detector):
    with pytest.raises(eyespot.InputError, match="min_size"):
        detector.detect(np.zeros((2000, 2000), np.uint8), min_size=0.1)


def test_a_scorer_needs_a_class(detector):
    with pytest.raises(eyespot.ModelError):
        replace(detector, class_names=())
