import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from skimage.data import astronaut
from support.walkers import average_precision

import eyespot
from eyespot.ops.boxes import iou


@pytest.mark.parametrize("channels", [slice(None), 1])
def test_the_built_in_model_finds_people_in_colour_and_in_grey(data, channels):
    person = eyespot.load("person")
    samples = eyespot.read_dataset(data / "inria-person" / "test.json")[::8]
    found = [person.detect(sample.image[..., channels]) for sample in samples]
    assert average_precision(samples, found) > 0.75


def test_it_finds_nobody_in_noise_or_in_a_blank():
    person, noise = (
        eyespot.load("person"),
        np.random.default_rng(0).integers(256, size=(300, 400, 3)),
    )
    for picture in (
        noise.astype(np.uint8),
        np.zeros((300, 400), np.uint8),
        np.zeros((1, 1), np.uint8),
    ):
        assert not len(person.detect(picture))


def test_it_finds_a_drawn_walker():
    picture = Image.new("RGB", (240, 300), (170, 175, 165))
    pen = ImageDraw.Draw(picture)
    for foot, hand in ((100, 92), (138, 148)):
        pen.line([(120, 150), ((120 + foot) / 2, 200), (foot, 246)], (35, 40, 70), 17)
        pen.line([((120 + 2 * hand) / 3, 92), (hand, 160)], (110, 45, 40), 11)
    pen.rounded_rectangle((99, 82, 141, 165), 12, (120, 50, 45))
    pen.ellipse((108, 50, 132, 80), (60, 45, 40))
    pen.ellipse((111, 60, 129, 82), (200, 155, 130))
    found = eyespot.load("person").detect(picture.filter(ImageFilter.GaussianBlur(1.5)))
    assert len(found) == 1 and iou(found.xyxy, np.array([[84, 50, 156, 248]])).item() > 0.6


def test_threads_that_share_out_the_candidates_change_nothing():
    person, picture = eyespot.load("person"), np.tile(astronaut(), (3, 4, 1))
    found = []
    for count in (1, 3):
        eyespot.set_threads(count)
        found.append(person.detect(picture, min_size=80, min_confidence=0))
    eyespot.set_threads(None)
    assert len(found[0]) > 10
    np.testing.assert_array_equal(found[0].xyxy, found[1].xyxy)
    np.testing.assert_allclose(found[0].confidence, found[1].confidence, atol=1e-5)
