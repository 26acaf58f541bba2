import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from eyespot.ops.correlate import FilterBank, Maps, spare_room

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


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("dilation", [(1, 1), (2, 2), (8, 3)])
@pytest.mark.parametrize("extra", [0, 13, 16, 50])
def test_a_dilated_filter_runs_in_place_on_interleaved_channels(count, dilation, extra):
    random = np.random.default_rng(extra)
    filters = random.normal(size=(count, 3, 4, 7)).astype(np.float32)
    reach = 3 * dilation[1] + 1, 6 * dilation[0] + 1
    height, width = reach[0] + 4, reach[1] + extra
    memory = random.normal(size=height * 3 * width + spare_room(dilation[0])).astype(np.float32)
    maps = memory[: height * 3 * width].reshape(height, 3, width).transpose(1, 0, 2)
    windows = sliding_window_view(maps, reach, (1, 2))[..., :: dilation[1], :: dilation[0]]
    placed = Maps(memory, maps.shape, plane=width, pitch=3 * width)
    found = FilterBank(filters).correlate_in_place(placed, dilation)
    np.testing.assert_allclose(found, np.einsum("cyxij,fcij->fyx", windows, filters), atol=1e-4)


def test_a_map_smaller_than_the_filter_has_no_responses():
    assert FilterBank(np.ones((2, 1, 4, 4))).correlate(np.ones((1, 3, 9))).shape == (2, 0, 6)
