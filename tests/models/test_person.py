import numpy as np
import pytest
from support.walkers import average_precision

import eyespot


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
