import numpy as np
import pytest
from scipy.ndimage import maximum_filter

from eyespot.ops.peaks import peaks

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (3, 16), (9, 17), (30, 70)])
@pytest.mark.parametrize("floor", [-np.inf, 15])
def test_peaks_are_the_cells_that_no_neighbour_beats_best_first(shape, floor):
    scores = np.random.default_rng(0).integers(20, size=shape).astype(np.float32)
    rows, columns = np.nonzero((scores == maximum_filter(scores, 3)) & (scores > floor))
    order = np.argsort(-scores[rows, columns], kind="stable")
    np.testing.assert_array_equal(peaks(scores, floor), (rows[order], columns[order]))
    np.testing.assert_array_equal(peaks(scores, floor, 2), (rows[order[:2]], columns[order[:2]]))


def test_an_empty_or_impossible_map_has_no_peak():
    for scores in (np.zeros((0, 0)), np.zeros((4, 0)), np.full((5, 40), -np.inf)):
        assert np.shape(peaks(scores)) == (2, 0)
