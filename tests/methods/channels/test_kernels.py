import numpy as np
import pytest
from scipy import ndimage

from eyespot.features import channels
from eyespot.features.channels import Channels
from eyespot.learn.trees import UNIT, Trees
from eyespot.methods.channels.tree_scorer import GROUP, TreeScorer
from eyespot.ops.channel_map import empty_map, fill_map
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Window

pytestmark = pytest.mark.kernels


def slow_votes(trees, examples):
    each, nodes = np.arange(len(trees)), np.ones((len(examples), len(trees)), int)
    for _ in range(trees.depth):
        values = np.take_along_axis(examples, trees.features[each, nodes], 1)
        nodes = 2 * nodes + (values > trees.thresholds[each, nodes])
    return trees.leaves[each, nodes - 2**trees.depth].astype(int)


def picture(count, height, width):
    noise = np.random.default_rng(0).normal(size=(count, height, width))
    return (128 + 250 * ndimage.gaussian_filter(noise, (0, 1, 1))).clip(0, 255).astype(np.uint8)


def channel_map(planes):
    cells = empty_map(planes)
    fill_map(planes, cells, 0, len(cells) // 2)
    fill_map(planes, cells, len(cells) // 2, len(cells))
    return cells[:, : (planes.shape[2] + 1) // 2]


def slow_channel_map(planes):
    """In floats, with real angles."""
    height, width = planes.shape[1:]
    rgb = np.broadcast_to(planes, (3, height, width))[[1, 0, 2]].astype(float)
    padded = np.pad(rgb, ((0, 0), (7, 7 + height % 2), (1, 1 + width % 2)), "edge")
    dx, dy = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2], padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]
    strongest = (abs(dx) + abs(dy)).argmax(0)[None]
    gradient = np.take_along_axis(dx + 1j * dy, strongest, 0)[0]
    apart = [(np.angle(gradient) - np.radians(30 * k)) % np.pi - np.pi / 2 for k in range(6)]
    votes = [2 * abs(gradient) * np.sin(np.radians(30) - abs(a)).clip(0) for a in apart]
    green, red, blue = padded[:, 1:-1, 1:-1]
    raw = [(red + 2 * green + blue) / 4, red - green, blue - (red + green) / 2, sum(votes), *votes]
    raw = np.array([*raw, dx[0], dy[0]])
    blocks = raw.reshape(12, -1, 2, raw.shape[2] // 2, 2).mean((2, 4))
    tent = np.outer([1, 2, 1], [1, 2, 1])[None] / 16
    near = ndimage.correlate(blocks, tent, mode="nearest")[:, 3:-3]
    wide = ndimage.uniform_filter(blocks, (0, 7, 7), mode="nearest")[:, 3:-3]
    gain = 64 / (wide[3] + 4)
    every = [
        *(near[0], *near[1:3] + 128, near[3] * gain, *near[4:10] * gain * 1.5),
        *(*near[10:] * gain + 128, 16 * np.sqrt(near[3]), (near[0] - wide[0]) * gain + 128),
        *near[1:3] * 128 / (near[0] + 24) + 128,
    ]
    return np.stack(every, -1).clip(0, 255)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (9, 31), (8, 64), (21, 65), (6, 131)])
def test_the_map_agrees_with_the_slow_one(count, shape):
    planes = picture(count, *shape)
    assert abs(channel_map(planes) - slow_channel_map(planes)).max() < 4


@pytest.mark.parametrize("scale", [2.9, 1.7, 1, 0.8, 0.3])
@pytest.mark.parametrize("shape", [(5, 7), (70, 190)])
def test_a_level_is_the_window_on_the_whole_picture(scale, shape):
    source = Channels().source(picture(3, *shape))
    level = source.level(scale, (2, 3))
    rows, columns = level.shape[1:]
    region = np.array([[-2, -3, columns - 2, rows - 3]]) * 4 / scale
    assert (source.windows(region, rows, columns)[0] == level.transpose(1, 2, 0)).mean() > 0.97


@pytest.mark.parametrize("side", [9, 20, 45, 90])
def test_a_lone_window_is_the_same_without_the_whole_map(side, monkeypatch):
    planes, places = picture(3, 121, 163), np.random.default_rng(0).uniform(-40, 170, (30, 2))
    regions = np.hstack([places, places + side * np.array([1.2, 1])])
    expected = Channels().source(planes).windows(regions, 5, 6)
    monkeypatch.setattr(channels, "_CUTTING_COST", 0)
    source = Channels().source(planes)
    assert np.array_equal(source.windows(regions, 5, 6), expected) and not source._maps


def test_cells_lie_where_they_should():
    planes = np.zeros((1, 64, 64), np.uint8)
    planes[:, 16:32, 32:48] = 200
    for scale in (2, 1, 0.5):
        brightness = Channels().source(planes).level(scale, (1, 1))[0]
        middle = (np.array(ndimage.center_of_mass(brightness)) - 0.5) * 4 / scale
        assert middle == pytest.approx((24, 40), abs=0.1)


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
@pytest.mark.parametrize("shape", [(20, 20), (33, 250), (90, 61)])
def test_the_cascade_passes_exactly_the_windows_that_the_trees_do(depth, shape):
    rng, window, size = np.random.default_rng(0), Window(5, 4, 3, 4), (12, 2**depth)
    trees = Trees(
        rng.integers(320, size=size, dtype=np.int32),
        rng.integers(30, 160, size=size, dtype=np.uint8),
        rng.integers(-31, 32, size=size, dtype=np.int8),
    )
    pyramid = Pyramid(Channels().source(picture(3, *shape)), 4, (1, 1))
    every = np.lib.stride_tricks.sliding_window_view(pyramid[0].transpose(1, 2, 0), (5, 4, 16))
    running = slow_votes(trees, every.reshape(-1, 320)).cumsum(1)[:, GROUP - 1 :: GROUP]
    floors = np.quantile(running, 0.3, 0).astype(np.int16)
    scorer = TreeScorer(window=window, trees=trees, floors=floors, channels=16, interleaved=True)
    hits, passing = scorer.scan(pyramid, 0), np.flatnonzero((running >= floors).all(1))
    assert (hits.row * every.shape[1] + hits.column).tolist() == passing.tolist()
    assert (hits.score == running[passing, -1] / UNIT).all()
    assert (trees.score(scorer.describe(pyramid, hits).reshape(-1, 320)) == hits.score).all()


@pytest.mark.parametrize(("count", "width"), [(0, 5), (1, 1), (17, 31), (64, 16), (131, 50)])
@pytest.mark.parametrize(("depth", "length"), [(1, 1), (2, 7), (3, 8), (4, 21)])
def test_trees_score_any_number_of_rows(count, width, depth, length):
    rng, size = np.random.default_rng(0), (length, 2**depth)
    trees = Trees(
        rng.integers(width, size=size, dtype=np.int32),
        rng.integers(256, size=size, dtype=np.uint8),
        rng.integers(-31, 32, size=size, dtype=np.int8),
    )
    rows = rng.integers(256, size=(count, width), dtype=np.uint8)
    assert (trees.score(rows) * UNIT).tolist() == slow_votes(trees, rows).sum(1).tolist()
