import numpy as np
import pytest

from eyespot.methods.weak.regions import find_regions

pytestmark = pytest.mark.kernels


def test_parts_and_their_whole_are_all_regions():
    planes = np.zeros((3, 40, 50), np.float32)
    planes[0, 5:15, 10:30], planes[0, 15:25, 10:30] = 200, 170
    found = find_regions(planes, 20)
    rows = {tuple(box): rest for box, *rest in zip(*(c.tolist() for c in found), strict=True)}
    assert rows[10, 5, 30, 15] == [[200, 0, 0], 200, 30]
    assert rows[10, 15, 30, 25] == [[170, 0, 0], 200, 30]
    assert rows[10, 5, 30, 25] == [[185, 0, 0], 400, 185]


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 1), (23, 31)])
def test_noise_of_any_size_gives_regions_that_fit_their_boxes(shape):
    planes = np.random.default_rng(0).integers(0, 256, (3, *shape)).astype(np.float32)
    boxes, _, area, _ = find_regions(planes, 3)
    assert (boxes >= 0).all() and (boxes[:, 2:] <= shape[::-1]).all()
    assert ((area >= 3) & (area <= (boxes[:, 2:] - boxes[:, :2]).prod(1))).all()
    assert len(boxes) > 20 or min(shape) == 1
