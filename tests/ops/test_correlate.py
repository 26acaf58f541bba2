import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from eyespot.ops.correlate import FilterBank

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("count", [1, 2, 3, 4, 9])
@pytest.mark.parametrize("shape", [(1, 1), (6, 6), (15, 7), (2, 5)])
def test_agrees_with_the_definition(count, shape):
    random = np.random.default_rng(count)
    filters = random.normal(size=(count, 3, *shape)).astype(np.float32)
    bank = FilterBank(filters)
    for extra in (0, 1, 7, 15, 16, 17, 50):
        maps = random.normal(size=(3, shape[0] + extra % 5, shape[1] + extra + 2))[..., 2:]
        windows = sliding_window_view(maps, shape, (1, 2))
        expected = np.einsum("cyxij,fcij->fyx", windows, filters)
        np.testing.assert_allclose(bank.correlate(maps), expected, atol=1e-4)


def test_a_map_smaller_than_the_filter_has_no_responses():
    assert FilterBank(np.ones((2, 1, 4, 4))).correlate(np.ones((1, 3, 9))).shape == (2, 0, 6)
