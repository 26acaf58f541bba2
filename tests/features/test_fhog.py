import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from eyespot.features.fhog import STEPS, cell_count, fhog, mirrored
from eyespot.ops.correlate_bytes import correlate, make_bank

pytestmark = pytest.mark.kernels


def picture(planes, height, width):
    rng = np.random.default_rng(width)
    y, x = np.mgrid[:height, :width]
    waves = [np.sin(x * a + y * b + x * y / 300) for a, b in rng.normal(0, 0.3, (planes, 2))]
    return (128 + 60 * np.array(waves) + rng.normal(0, 4, (planes, height, width))).astype("u1")


def as_in_the_paper(planes, size):
    pixels = planes.astype(float)
    dx, dy = np.zeros((2, *planes.shape))
    dx[:, 1:-1, 1:-1] = pixels[:, 1:-1, 2:] - pixels[:, 1:-1, :-2]
    dy[:, 1:-1, 1:-1] = pixels[:, 2:, 1:-1] - pixels[:, :-2, 1:-1]
    strongest = (dx**2 + dy**2).argmax(0)[None]
    dx, dy = (np.take_along_axis(each, strongest, 0)[0] for each in (dx, dy))
    direction = np.rint(np.degrees(np.arctan2(dy, dx)) / 20 - 1e-9) % 18
    votes = np.hypot(dx, dy)[..., None] * (direction[..., None] == np.arange(18))
    down, across = (
        (1 - abs((np.arange(n) + 0.5) / size - 0.5 - np.arange(cell_count(n, size))[:, None]))
        for n in dx.shape
    )
    cells = np.einsum("ry,yxb,cx->rcb", down.clip(0), votes, across.clip(0), optimize=True)
    cells = np.concatenate([cells, cells[..., :9] + cells[..., 9:]], -1)
    energy = np.pad(np.square(cells[..., 18:]).sum(-1), 1, "edge")
    gain = (sliding_window_view(energy, (2, 2)).sum((2, 3)) + 1e-4) ** -0.5
    gains = np.stack([gain[1:, 1:], gain[:-1, 1:], gain[1:, :-1], gain[:-1, :-1]], -1)
    clipped = np.minimum(cells[..., None] * gains[:, :, None], 0.2)
    return np.concatenate([clipped.sum(3) / 2, 0.2357 * clipped[:, :, :18].sum(2)], -1)


@pytest.mark.parametrize("size", [4, 8])
@pytest.mark.parametrize("shape", [(1, 9, 9), (3, 30, 63), (3, 41, 128), (1, 20, 133), (3, 8, 270)])
def test_the_values_are_those_of_the_paper(shape, size):
    planes = picture(*shape)
    cells = fhog(planes, size, (2, 1)) / STEPS
    np.testing.assert_allclose(cells[1:-1, 2:-2, :31], as_in_the_paper(planes, size), atol=0.008)
    outside = np.pad(
        np.zeros(np.subtract(cells.shape[:2], (2, 4))), ((1,), (2,)), constant_values=1
    )
    np.testing.assert_array_equal(cells[..., 31], outside)
    assert not cells[outside == 1, :31].any()


def test_tiny_flat_and_harsh_pictures_stay_in_range():
    rng = np.random.default_rng(0)
    for height, width in [(1, 1), (1, 40), (40, 1), (2, 2), (3, 5), (64, 64)]:
        assert not fhog(np.full((3, height, width), 200, np.uint8), 4).any()
        harsh = rng.choice(np.uint8([0, 255]), (3, height, width))
        assert fhog(harsh, 8, (1, 1)).max() == 127


def test_mirroring_the_picture_permutes_the_values():
    # Every dx is odd: an exactly vertical gradient lies between two directions.
    planes = picture(1, 48, 64) & 254 | np.arange(64, dtype=np.uint8) // 2 % 2
    np.testing.assert_allclose(mirrored(fhog(planes, 8)), fhog(planes[..., ::-1], 8) + 0.0, atol=1)


@pytest.mark.parametrize("shape", [(1, 1), (5, 5), (6, 6), (4, 11), (15, 5)])
@pytest.mark.parametrize("extra", [(0, 0), (6, 1), (7, 2), (8, 17), (-1, 3)])
def test_correlation_is_exact(shape, extra):
    rng = np.random.default_rng(0)
    cells = rng.integers(0, 128, (*np.add(shape, extra), 32), np.uint8)
    filters = rng.integers(-127, 128, (3, *shape, 32))
    filters[:, 0, 0, 0] = 127
    scores = correlate(cells, make_bank([np.ones((2, 3, 32)), *filters]), 1)
    assert scores.shape == (3, extra[0] + 1, extra[1] + 1)
    if scores.size:
        expected = np.einsum("yxcij,fijc->fyx", sliding_window_view(cells, shape, (0, 1)), filters)
        np.testing.assert_array_equal(scores, expected)
