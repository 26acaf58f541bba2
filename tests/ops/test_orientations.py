import numpy as np
import pytest

from eyespot.ops.orientations import Pooling, pool_pictures
from eyespot.ops.votes import Voting

pytestmark = pytest.mark.kernels
MARGIN = 80


def plain_votes(planes, voting):
    """(bins, height, width) over the picture and a margin."""
    compress = {"none": np.positive, "sqrt": np.sqrt, "log": np.log1p}[voting.gamma]
    edge = (MARGIN + 1,) * 2
    values = np.pad(compress(planes.astype(np.float32)), ((0, 0), edge, edge), "reflect")
    dx, dy = values[:, 1:-1, 2:] - values[:, 1:-1, :-2], values[:, 2:, 1:-1] - values[:, :-2, 1:-1]
    best = (dx * dx + dy * dy).argmax(0)[None]
    dx, dy = (np.take_along_axis(each, best, 0)[0].astype(float) for each in (dx, dy))
    length = np.hypot(dx, dy)
    position = np.arctan2(dy, dx) * voting.bins / (np.pi * (1 + voting.signed))
    position -= 0.5
    distance = (position - np.arange(voting.bins)[:, None, None]) % voting.bins
    return length * (1 - np.minimum(distance, voting.bins - distance)).clip(0)


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_the_definition(seed):
    random = np.random.default_rng(seed)
    width, height = random.choice([1, 2, 15, 16, 17, 33, 70], 2)
    planes = random.integers(0, 256, (random.choice([1, 3]), 2, height, width), np.uint8)
    gamma = ("none", "sqrt", "log")[seed % 3]
    voting = Voting(int(random.choice([4, 9, 12, 18])), seed % 2 == 0, gamma)
    stride = tuple(int(step) for step in random.choice([1, 3, 4, 8], 2))
    across, down = (random.random((random.integers(1, 4), random.integers(1, 17))) for _ in "xy")
    across[across < 0.3], down[down < 0.3] = 0, 0
    origin = tuple(int(each) for each in random.integers(-20, 6, 2))
    grid = tuple(int(each) for each in random.integers(1, 8, 2))
    found = pool_pictures(planes, voting, Pooling(across, down, stride), origin, grid).padded
    for picture in range(2):
        votes = plain_votes(planes[:, picture], voting)
        for column, row in np.ndindex(grid):
            x, y = MARGIN + np.array(origin) + np.multiply(stride, (column, row))
            block = votes[:, y : y + down.shape[1], x : x + across.shape[1]]
            expected = np.einsum("byx,ix,jy->ijb", block, across, down).reshape(-1, voting.bins)
            ours = found[picture, row, :, : voting.bins, column]
            np.testing.assert_allclose(ours, expected, atol=0.004 * expected.max() + 1e-4)
