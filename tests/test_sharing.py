"""Every method's saved model gives its serial results to eight threads, a fork and any layout."""

import multiprocessing
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from support import RELEASED

import eyespot
from eyespot import api, storage
from eyespot.io.synthetic.scenes import make_scene

FILES = sorted(RELEASED.glob("*/*.safetensors"))
# The keypoint model has calls of its own.
SAVED = [path for path in FILES if path.stem != "keypoints"]
SIZES = ((96, 80), (131, 97), (64, 150), (17, 3), (1, 1))


def answer(model, image):
    if isinstance(model, eyespot.Detector):
        return model.detect(image, min_confidence=0)
    if isinstance(model, eyespot.Classifier):
        result = model.classify(image)
        return result.class_name, result.confidence
    return model.segment(image).tolist()


def compare(model, images, expected):
    assert [answer(model, image) for image in images] == expected


def test_every_method_has_a_saved_model():
    saved = {getattr(storage.load(path, storage.Stored), "method", None) for path in SAVED}
    assert {*api.DETECTOR_METHODS, *api.CLASSIFIER_METHODS} <= saved


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_threads_forks_copies_and_views_change_nothing(path):
    scene = make_scene(0, size=(160, 160)).image
    views = [scene[:height, :width][::-1] for width, height in SIZES]
    images, model = [view.copy() for view in views], storage.load(path, storage.Stored)
    eyespot.set_threads(1)
    expected = [answer(model, image) for image in images]
    eyespot.set_threads(3)
    fresh = pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(partial(answer, fresh), views * 4)) == expected * 4
    if hasattr(os, "fork"):
        child = multiprocessing.get_context("fork").Process(
            target=compare, args=(fresh, images, expected), daemon=True
        )
        child.start()
        child.join(120)
        assert child.exitcode == 0
