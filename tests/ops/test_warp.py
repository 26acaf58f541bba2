import numpy as np
import pytest
from scipy import ndimage

from eyespot import set_threads
from eyespot.ops.octaves import Octaves, double, halve
from eyespot.ops.warp import placing, warp

pytestmark = pytest.mark.kernels
SHAPES = [(1, 1), (2, 3), (5, 31), (4, 32), (7, 63), (6, 64), (9, 65), (3, 131)]


def noise(shape):
    return np.random.default_rng(0).integers(256, size=(2, *shape), dtype=np.uint8)


def slow_warp(plane, matrix, width, height):
    y, x = np.mgrid[:height, :width] + 0.5
    across, down = np.tensordot(matrix, [x, y, np.ones_like(x)], 1) - 0.5
    return ndimage.map_coordinates(plane.astype(float), [down, across], order=1, mode="nearest")


@pytest.mark.parametrize("shape", SHAPES)
def test_warp_is_bilinear_with_repeated_edges(shape):
    planes = noise(shape)
    matrices = placing([[2, 1], [30, 4]], [[0.7, 0.6], [-1.2, 1]], [20, -100], 19, 5)
    cut = warp(planes, matrices, 19, 5)
    for plane, n in np.ndindex(2, 2):
        assert abs(cut[plane, n] - slow_warp(planes[plane], matrices[n], 19, 5)).max() < 2


def test_what_is_turned_clockwise_comes_out_upright():
    planes = noise((8, 8))
    turned = np.ascontiguousarray(np.rot90(planes, -1, (1, 2)))
    assert (warp(turned, placing([4, 4], 1, 90, 8, 8), 8, 8)[:, 0] == planes).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_halving_and_doubling(shape):
    planes, (rows, columns) = noise(shape), shape
    even = np.pad(planes, ((0, 0), (0, rows % 2), (0, columns % 2)), "edge").astype(int)
    sums = even.reshape(2, -1, 2, even.shape[2] // 2, 2).sum((2, 4))
    assert (halve(planes) == (sums + 2) // 4).all()
    exact = slow_warp(planes[1], np.eye(2, 3) / 2, 2 * columns, 2 * rows)
    assert abs(double(planes)[1] - exact).max() <= 1


def test_a_large_reduction_does_not_alias():
    stripes = np.tile(np.array([0, 254], np.uint8), (1, 128, 64))
    octaves = Octaves(stripes)
    assert (octaves.scaled(0.21) == 127).all()
    assert (octaves.warp(placing([64, 64], 5.3, 10, 8, 8), 8, 8) == 127).all()


@pytest.mark.parametrize("threads", [2, 3])
def test_a_warp_in_strips_equals_a_whole_one(threads):
    planes = noise((90, 120))
    matrices = placing([[60, 45]] * 3, [[0.3, 0.3]] * 3, [0, 20, 100], 301, 203)
    set_threads(1)
    whole = warp(planes, matrices, 301, 203)
    set_threads(threads)
    assert np.array_equal(warp(planes, matrices, 301, 203), whole)
