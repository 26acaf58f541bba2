import io

import numpy as np
import pytest
from PIL import Image
from skimage import data as photos

import eyespot
from eyespot.methods.faces.crop import BOX, MIDDLE, crop_of
from eyespot.methods.faces.landmark_training import train_landmarks
from eyespot.methods.faces.landmarks import find_landmarks

# Model-labelled, on scikit-image's astronaut.
POINTS = np.array([204 + 101j, 247 + 104j, 224 + 127j, 202 + 140j, 245 + 143j])
FACE = np.array([172, 62, 276, 166])


def points(found):
    return found.keypoints[0, :, :2] @ [1, 1j]


def test_landmarks_of_a_detected_face():
    found = find_landmarks(photos.astronaut())
    assert abs(points(found) - POINTS).max() < 5
    assert found.keypoints[0, 0, 2] > 0.9


@pytest.mark.parametrize("scale", [0.35, 1, 6])
def test_any_size_and_a_loose_box(scale):
    picture = Image.fromarray(photos.astronaut()).resize((round(512 * scale),) * 2)
    assert abs(points(find_landmarks(picture, (FACE + 9) * scale)) / scale - POINTS).max() < 6


def test_a_turned_detection_is_followed():
    turned = np.rot90(photos.astronaut(), -1)
    corners = np.array([172 + 62j, 276 + 62j, 276 + 166j, 172 + 166j]) * 1j + 512
    face = eyespot.Detections([346, 172, 450, 276], corners=[np.c_[corners.real, corners.imag]])
    assert abs(points(find_landmarks(turned, face)) - (POINTS * 1j + 512)).max() < 5


def test_what_is_no_face_is_doubted_and_bad_boxes_are_refused():
    for picture in (photos.brick(), np.zeros((1, 1), np.uint8)):
        assert find_landmarks(picture, FACE).keypoints[0, 0, 2] < 0.5
    assert find_landmarks(photos.brick(), []).keypoints.shape == (0, 5, 3)
    with pytest.raises(eyespot.InputError, match="left, top"):
        find_landmarks(photos.brick(), [10, 10, 5, 40])


def test_training_learns_one_face():
    view = crop_of(photos.astronaut(), 224 + 114j, 104)
    truth, others = view.from_picture(POINTS), [photos.brick()[:112, :112].copy()] * 20
    model = train_landmarks(view.grey[None], truth[None], others, copies=200)
    found, _ = model.fit(crop_of(view.grey, MIDDLE + 3 - 2j, BOX * (1 + 0.15j)))
    assert abs(found - truth).mean() < 1.5


def test_the_target_error(data):
    faces, errors = dict(np.load(data / "faces-train" / "faces.npz")), []
    for row in np.flatnonzero(faces["mtfl_test"]):
        file = io.BytesIO(faces["jpeg"][slice(*faces["offsets"][row : row + 2])].tobytes())
        truth = (faces["landmarks"][row] + 0.5) @ [1, 1j]
        found = points(find_landmarks(Image.open(file), [28, 28, 84, 84]))
        errors.append(abs(found - truth).mean() / abs(truth[0] - truth[1]))
    assert np.mean(errors) <= 0.10
