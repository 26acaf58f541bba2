import numpy as np
import pytest

import eyespot
from eyespot.ops.grey import to_grey, to_planes
from eyespot.ops.octaves import halve
from eyespot.ops.resize import resize, shrink


def noise(*shape):
    return np.random.default_rng(sum(shape)).integers(0, 256, shape, np.uint8)


def bilinear_weights(source, size):
    position = ((np.arange(size) + 0.5) * (1 / (size / source)) - 0.5).clip(0, source - 1)
    first = position.astype(int)
    weights = np.zeros((size, source + 1), int)
    weights[np.arange(size), first + 1] = np.rint((position - first) * 256)
    weights[np.arange(size), first] = 256 - weights.sum(1)
    return weights[:, :source]


SIZES = [(1, 1), (2, 3), (15, 7), (16, 16), (33, 9), (64, 31), (100, 47), (257, 12)]


@pytest.mark.kernels
@pytest.mark.parametrize("source", SIZES)
def test_resize_matches_the_formula(source):
    planes = noise(2, source[1], source[0])
    for width, height in SIZES:
        down, across = bilinear_weights(source[1], height), bilinear_weights(source[0], width)
        expected = (down @ planes @ across.T + 32768) >> 16
        assert np.array_equal(resize(planes, width, height), expected)


def test_resize_and_grey_match_opencv():
    cv2 = pytest.importorskip("cv2")
    picture = noise(97, 131, 4)
    grey = cv2.cvtColor(picture, cv2.COLOR_BGRA2GRAY)
    assert np.array_equal(to_grey(picture, bgr=True), grey)
    for width in range(1, 300, 3):
        size = (width, width * 2 // 3 + 1)
        expected = cv2.resize(grey, size, interpolation=cv2.INTER_LINEAR_EXACT)
        assert np.array_equal(resize(grey, *size), expected)


@pytest.mark.kernels
@pytest.mark.parametrize("channels", [(), (3,)])
def test_shrink_takes_the_mean_of_each_area(channels):
    for columns, rows in SIZES[:6]:
        picture = noise(rows, columns, *channels)
        for width, height in [(1, 1), (5, 3), (8, 8), (13, 6)]:
            fine = picture.repeat(height, 0).repeat(width, 1)
            expected = fine.reshape(height, rows, width, columns, *channels).mean((1, 3))
            assert np.abs(shrink(picture, width, height) - expected).max() < 0.501


@pytest.mark.kernels
@pytest.mark.parametrize("width", [1, 15, 16, 17, 18, 32, 33, 34, 100])
def test_grey_and_planes(width):
    picture = noise(1, width, 3)
    expected = (picture @ [9798, 19235, 3735] + 16384) >> 15
    assert np.array_equal(to_grey(picture), expected)
    assert np.array_equal(to_grey(picture[..., ::-1], bgr=True), expected)
    assert np.array_equal(to_planes(picture), picture.transpose(2, 0, 1))


@pytest.mark.kernels
def test_large_pictures_are_converted_alike_in_strips():
    picture = np.random.default_rng(0).integers(0, 256, (801, 997, 3), np.uint8)
    eyespot.set_threads(1)
    grey, half = to_grey(picture), halve(to_planes(picture))
    eyespot.set_threads(3)
    assert np.array_equal(to_planes(picture), picture.transpose(2, 0, 1))
    assert np.array_equal(to_grey(picture), grey)
    assert np.array_equal(halve(to_planes(picture)), half)
