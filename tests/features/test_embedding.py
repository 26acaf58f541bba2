import numpy as np
import pytest
from scipy.linalg import sqrtm
from skimage.data import astronaut

from eyespot.convnet.floats import run_floats
from eyespot.features.backbone import published_layers
from eyespot.features.embedding import Embedder, matrix_root
from eyespot.features.mobilenet import DEVIATION, MEAN
from eyespot.ops.resize import shrink


def test_the_steps_lead_to_the_square_root():
    cells = np.random.default_rng(0).normal(size=(200, 20))
    moments = cells.T @ cells
    found = matrix_root(moments.astype(np.float32), steps=12)
    np.testing.assert_allclose(found, sqrtm(moments / moments.trace()), atol=1e-4)


def test_the_final_map_in_bytes_is_near_that_of_the_published_network(published_weights):
    picture, (layers, _) = shrink(astronaut(), 224, 224), published_layers(published_weights)
    exact = run_floats(layers, [((picture - MEAN) / DEVIATION).astype(np.float32)])[-1]
    rounded = Embedder.from_weights(published_weights).final_map(picture)
    assert np.corrcoef(exact.mean((0, 1)), rounded.mean((0, 1)))[0, 1] > 0.9


@pytest.mark.parametrize("mirror", [True, False])
def test_only_with_mirror_is_a_mirror_image_described_alike(published_weights, mirror):
    embedder, picture = Embedder.from_weights(published_weights), shrink(astronaut(), 320, 320)
    own, other = (embedder.describe(picture[:, ::n].copy(), mirror) for n in (1, -1))
    assert len(own) == sum(embedder.part_lengths)
    assert (own @ other / (own @ own) > 0.995) == mirror
