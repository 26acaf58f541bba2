import numpy as np
import pytest

from eyespot.apps.search.signatures import colour_signature, shape_signature
from eyespot.features.dense_sift import direction_cells

pytestmark = pytest.mark.kernels
random = np.random.default_rng(0)


def rooted(amounts):
    return np.pad(255 * np.sqrt(amounts / amounts.max()), (0, 512 - len(amounts)))


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (33, 64), (64, 17, 3)])
def test_colour_is_a_blurred_histogram(shape):
    pixels = random.integers(0, 180, shape, np.uint8)
    colours = np.broadcast_to(np.atleast_3d(pixels), (*shape[:2], 3)).reshape(-1, 3) // 32
    apart = np.indices((8, 8, 8)).reshape(3, -1).T - colours[:, None]
    wanted = np.exp(-np.square(apart).sum(2) / 0.8).sum(0)
    np.testing.assert_allclose(colour_signature(pixels), rooted(wanted), atol=0.51)


def test_shape_is_edges_on_two_grids():
    grey = random.integers(0, 256, (100, 100), np.uint8)
    fine = direction_cells(grey, 10).reshape(10, 10, 2, 4).sum(2)
    wanted = np.r_[fine.ravel(), fine.reshape(5, 2, 5, 2, 4).sum((1, 3)).ravel()]
    np.testing.assert_allclose(shape_signature(grey), rooted(wanted), atol=0.51)
    assert not shape_signature(grey * 0).any()
