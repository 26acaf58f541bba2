import itertools

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates

from eyespot.methods.segmenter.crf import smooth_labels
from eyespot.methods.segmenter.neighbourhood import describe_neighbourhood
from eyespot.methods.segmenter.stretch import add_stretched
from eyespot.ops.colour_bins import BINS, bin_colours, colour_bins, look_up
from eyespot.ops.grey import to_grey
from eyespot.tracking import projection

pytestmark = pytest.mark.kernels
random = np.random.default_rng(0)


def plain_bins(rgb, bits):
    return np.ravel_multi_index(tuple(np.moveaxis(rgb >> (8 - bits), -1, 0)), (1 << bits,) * 3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 31), (3, 11), (5, 207), (725, 724)])
def test_bins_and_look_up(shape):
    rgb, table = random.integers(0, 256, (*shape, 3), np.uint8), random.random(BINS, np.float32)
    np.testing.assert_array_equal(colour_bins(rgb), plain_bins(rgb, 5))
    np.testing.assert_array_equal(look_up(rgb[:, ::-1], table), table[plain_bins(rgb, 5)][:, ::-1])
    assert abs(bin_colours()[colour_bins(rgb)] - rgb).max() <= 3.5


@pytest.mark.parametrize("turned", [False, True])
def test_the_field_is_exact_on_a_chain(turned):
    log_odds = random.integers(-64, 64, 10) / 32
    rgb = np.repeat(np.uint8([0, 0, 0, 0, 200, 200, 200, 200, 200, 200]), 3).reshape(1, 10, 3)
    prices = np.where(np.arange(9) == 3, 1 / 32, 1)
    labels = np.array(list(itertools.product((0, 1), repeat=10)))
    gains = labels @ log_odds - abs(np.diff(labels)) @ prices
    wanted = [gains[column == 1].max() - gains[column == 0].max() for column in labels.T]
    given = (log_odds[:, None], rgb.transpose(1, 0, 2)) if turned else (log_odds[None], rgb)
    np.testing.assert_allclose(smooth_labels(*given, 1.0).ravel(), wanted, atol=1e-6)


def test_the_field_removes_specks_but_keeps_what_has_an_edge():
    rgb, log_odds = np.zeros((45, 70, 3), np.uint8), random.normal(-1, 1.5, (45, 70))
    rgb[10:14, 30:34, 1], log_odds[10:14, 30:34] = 90, 2
    np.testing.assert_array_equal(smooth_labels(log_odds, rgb, 16) > 0, rgb[..., 1] > 0)


def relative_slope(plane):
    rim = np.pad(plane / 1, 1, "edge")
    slope = abs(rim[1:-1, 2:] - rim[1:-1, :-2]) + abs(rim[2:, 1:-1] - rim[:-2, 1:-1])
    return np.sqrt(slope / (plane + 20.0))


@pytest.mark.parametrize("shape", [(1, 5), (8, 64), (13, 70), (190, 161)])
def test_the_neighbourhood(shape):
    rgb, chance = random.integers(0, 256, (*shape, 3), np.uint8), random.random(shape, np.float32)
    padding = [(0, -side % 4) for side in shape]
    grey, share = (np.pad(plane, padding, "edge") for plane in (to_grey(rgb), chance))
    planes = np.array([grey, share, relative_slope(grey), relative_slope(grey) * share])
    grey, share, rough, both = planes.reshape(4, len(grey) // 4, 4, -1, 4).mean((2, 4))
    cells, wanted = np.array([share, rough, both, relative_slope(grey) * share]), []
    for sigma in (1, 4, 12):
        maps = gaussian_filter(cells, sigma, mode="nearest", truncate=3, axes=(1, 2))
        wanted += [*maps[:2], *maps[2:] / (maps[0] + 0.02)]
    np.testing.assert_allclose(describe_neighbourhood(rgb, chance), wanted, rtol=1e-3)


@pytest.mark.parametrize(("shape", "top"), [((1, 1), 0), ((20, 16), 0), ((9, 37), 5)])
@pytest.mark.parametrize("steps", [(0.25, 0.25), (0.9, 0.6)])
def test_a_stretched_map_is_added(shape, top, steps):
    coarse, fine = random.random((7, 11), np.float32), random.random(shape, np.float32)
    y, x = np.indices(shape) + 0.5
    places = (y + top) * steps[1] - 0.5, x * steps[0] - 0.5
    wanted = fine + map_coordinates(coarse, places, order=1, mode="nearest")
    add_stretched(coarse, steps, fine, top)
    np.testing.assert_allclose(fine, wanted, atol=1e-5)


@pytest.mark.parametrize("channels", [1, 3])
def test_projection_reads_the_middles_of_its_cells(channels):
    frame, grid = random.integers(0, 256, (9, 20, channels), np.uint8), projection.make_grid(7, 16)
    table = random.random(projection.BINS + 1, np.float32)
    projection.project(frame, -4.0, -2.0, 2.0, 2.0, table, grid)
    wanted = np.full((7, 16), projection.BINS)
    wanted[1:5, 2:12] = plain_bins(np.broadcast_to(frame, (9, 20, 3))[1::2, 1::2], 4)
    np.testing.assert_array_equal(grid.bins, wanted)
    np.testing.assert_array_equal(grid.chance, table[wanted])


def test_best_box_mean_shift_and_counts():
    grid, moments = projection.make_grid(30, 48), np.empty(6)
    grid.chance[:], grid.bins[:] = 0, 3
    grid.chance[12:18, 35:45], grid.bins[12:18, 35:45] = 1, 7
    sums = np.zeros(31 * 49 + projection.BLOCK, np.float32)
    assert projection.best_box(grid, 10, 6, 5.0, 5.0, 100.0, sums) == (40, 15)
    projection.mean_shift(grid, 33.0, 12.0, 9.0, 7.0, moments)
    np.testing.assert_allclose(moments, [30, 40, 15, 100 / 12, 0, 36 / 12], atol=0.01)
    counts, model = np.zeros((2, 2, projection.BINS + projection.BLOCK), np.float32)
    table = np.zeros(projection.BINS + 1, np.float32)
    projection.count_colours(grid, 40.0, 15.0, 5.0, 3.0, counts)
    projection.blend(counts, 1.0, model, table)
    np.testing.assert_allclose(table[[3, 7, 9, -1]], [0, 1, 0.45, 0], atol=0.01)
