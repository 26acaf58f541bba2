import numpy as np
import pytest

from eyespot import set_threads
from eyespot.ops.blur import gaussian_blur

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("threads", [2, 3])
def test_a_blur_in_strips_equals_a_whole_one(threads):
    plane = np.random.default_rng(0).integers(256, size=(701, 903), dtype=np.uint8)
    set_threads(1)
    whole = gaussian_blur(plane, 3)
    set_threads(threads)
    assert np.array_equal(gaussian_blur(plane, 3), whole)
