"""The recipes of the built-in models run, here on a few drawn pictures."""

from functools import partial

import numpy as np
import pytest
from PIL import Image
from support.walkers import average_precision, scenes

import eyespot
from benchmarks.cast import made_up_face
from eyespot import models, storage
from eyespot.features.backbone import Ranges
from eyespot.methods.channels.hog_rescorer import HogRescorer
from eyespot.methods.faces import landmark_training
from eyespot.methods.faces.alignment import align
from eyespot.methods.faces.crop import BOX, MIDDLE
from eyespot.methods.faces.landmarks import built_in_landmarks
from recipes import backbone_ranges, face_space, hog_people, landmarks, person, skin

SMALL = {"examples": 100, "hard_negatives": 100}


def street():
    """Pictures with objects, and some without, which the recipes take their negatives from."""
    blank = np.random.default_rng(0).integers(90, 160, (4, 160, 200, 3), np.uint8)
    return [*scenes(range(8)), *(eyespot.Sample(each, eyespot.Detections()) for each in blank)]


def test_skin(tmp_path):
    mask = np.zeros((40, 40), np.uint8)
    mask[10:30, 10:30] = 255
    picture = np.where(mask[..., None], (220, 170, 140), (40, 90, 60)).astype(np.uint8)
    for name, pixels in (("images", picture), ("masks", mask)):
        (tmp_path / name).mkdir()
        Image.fromarray(pixels).save(tmp_path / name / "a.png")
    model = skin.train(tmp_path)
    assert model.threshold == pytest.approx(1 / 3)
    assert (model.segment(picture) == (mask > 0)).mean() > 0.95


def test_hog_people(monkeypatch):
    monkeypatch.setattr(hog_people, "train", partial(hog_people.train, street(), **SMALL))
    blocks, values_per_block = 5 * 11, 36
    assert hog_people.weights("48x96").shape == (blocks * values_per_block + 1,)


def test_backbone_ranges(published_weights, tmp_path):
    Image.fromarray(scenes([0])[0].image).save(tmp_path / "a.png")
    backbone_ranges.measure([tmp_path / "a.png"]).save(tmp_path / "ranges.safetensors")
    built_in = storage.load(models.built_in("backbone-ranges"), Ranges)
    measured = storage.load(tmp_path / "ranges.safetensors", Ranges)
    assert [each.shape for each in measured.codings] == [each.shape for each in built_in.codings]


def aligned(person, shot):
    return align(made_up_face(person, shot), 32 + 32j, 76, built_in_landmarks())


def views_and_points(people):
    faces = [aligned(person, 0) for person in range(people)]
    return np.array([face.view.grey for face in faces]), np.array([face.points for face in faces])


def test_face_space():
    space = face_space.train(*views_and_points(16), count=16)
    first, second = ([space.embed(aligned(n, shot)) for n in range(20, 24)] for shot in (0, 1))
    assert np.inner(first, second).argmax(1).tolist() == [0, 1, 2, 3]


def test_landmarks(tmp_path, monkeypatch):
    monkeypatch.setattr(landmark_training, "STAGES", landmark_training.STAGES[:1])
    Image.fromarray(scenes([0])[0].image).save(tmp_path / "a.png")
    model, face = landmarks.train(*views_and_points(16), [tmp_path / "a.png"], 16), aligned(20, 0)
    points, confidence = model.locate(face.view.grey, MIDDLE + 5, BOX)
    assert abs(points - face.points).mean() < 3 and confidence > 0.5


def test_person(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(hog_people, "train", partial(hog_people.train, **SMALL))
    monkeypatch.setitem(person.UPRIGHT, "effort", 0.05)
    monkeypatch.setitem(person.QUICK, "effort", 0.05)
    model, unseen = person.train(street()), scenes(range(100, 104))
    assert isinstance(model.refiners[-1], HogRescorer)
    found = [model.detect(each.image, min_size=16, min_confidence=0) for each in unseen]
    assert average_precision(unseen, found) > 0.3
