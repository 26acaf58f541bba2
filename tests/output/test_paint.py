import numpy as np
import pytest

from eyespot.output.paint import cover, outline
from eyespot.output.pictures import pixel_slices

pytestmark = pytest.mark.kernels


def cases():
    rng = np.random.default_rng(0)
    for height, width in ((1, 1), (2, 15), (9, 16), (30, 17), (40, 70)):
        for _ in range(20):
            ends = np.sort(rng.uniform(-0.3, 1.3, (3, 2, 2)), 1) * (width, height)
            yield rng.integers(0, 256, (height, width, 3), np.uint8), ends.reshape(3, 4).astype("f")


def test_outlines_are_those_that_slices_draw():
    colours = np.arange(9, dtype=np.uint8).reshape(3, 3)
    for pixels, boxes in cases():
        expected = pixels.copy()
        for box, colour in zip(boxes[::-1], colours[::-1], strict=True):
            part = expected[pixel_slices(np.rint(box))]
            part[:2] = part[-2:] = part[:, :2] = part[:, -2:] = colour
        outline(pixels, boxes, colours, 2)
        assert np.array_equal(pixels, expected)


def test_fills_have_the_mean_colour_of_their_uncovered_rim():
    for pixels, boxes in cases():
        neutral = pixels.copy()
        for box in boxes:
            neutral[pixel_slices(box)] = 128
        expected = neutral.copy()
        for box in boxes:
            if (patch := neutral[pixel_slices(box, 1)]).size:
                rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
                if len(free := rim[(rim != 128).any(1)]):
                    expected[pixel_slices(box)] = free.mean(0).astype(np.uint8)
        cover(pixels, boxes)
        assert np.array_equal(pixels, expected)


def test_a_box_without_numbers_draws_nothing_and_hides_all():
    pixels, boxes = np.zeros((4, 20, 3), np.uint8), np.array([[np.nan, -np.inf, 1e30, np.nan]])
    outline(pixels, boxes, np.ones((1, 3), np.uint8), 2)
    assert not pixels.any()
    cover(pixels, boxes)
    assert (pixels == 128).all()
