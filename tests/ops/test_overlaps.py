"""The sparse pairs against the full table, and turned overlaps against painted pixels."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support.label_files import turned_corners

from eyespot.ops.boxes import intersections, iou
from eyespot.ops.overlaps import best_overlaps, overlapping_pairs
from eyespot.ops.turned import axis_errors, smallest_rectangle, turned_iou

pytestmark = pytest.mark.kernels


def random_boxes(rng, count):
    """Whole pixels, so that many only touch, tie or are empty."""
    corners = rng.integers(-20, 100, (count, 2))
    return np.c_[corners, corners + rng.integers(-1, 40, (count, 2))].astype(float)


@pytest.mark.parametrize("counts", [(0, 5), (5, 0), (9, 1), (30, 2), (40, 37), (300, 500)])
def test_pairs_are_those_of_the_full_table(counts):
    rng = np.random.default_rng(0)
    a, b = (random_boxes(rng, count) for count in counts)
    rows, columns = overlapping_pairs(a, b)
    assert sorted(np.c_[rows, columns].tolist()) == np.argwhere(intersections(a, b)).tolist()
    assert (np.diff(rows) >= 0).all()
    if len(b):
        best, nearest = best_overlaps(a, b)
        assert best.tolist() == iou(a, b).max(1).tolist()
        assert nearest.tolist() == iou(a, b).argmax(1).tolist()


def test_a_box_that_is_not_a_number_hides_no_other():
    boxes = np.array([[np.nan] * 4, [0, 0, 9, 9]])
    assert np.array(overlapping_pairs(boxes, boxes)).tolist() == [[1], [1]]


def test_turned_overlap_is_that_of_painted_pixels():
    rng = np.random.default_rng(0)
    corners = np.array(
        [turned_corners(*rng.uniform([300] * 2 + [80] * 2 + [0], 500)) for _ in range(6)]
    )
    painted = []
    for outline in corners:
        image = Image.new("1", (900, 900))
        ImageDraw.Draw(image).polygon(outline.ravel().tolist(), 1)
        painted.append(np.array(image))
    wanted = [[(a & b).sum() / (a | b).sum() for b in painted] for a in painted[:4]]
    np.testing.assert_allclose(turned_iou(corners[:4], corners), wanted, atol=0.01)
    assert turned_iou(corners[:0], corners).shape == (0, 6)


def test_an_axis_has_no_heading_and_a_square_has_two():
    truth = np.array([turned_corners(0, 0, 40, side, 2) for side in (10, 10, 40)])
    found = [(40, 10, 179), (10, 40, 2), (41, 40, 95)]
    errors = axis_errors(np.array([turned_corners(0, 0, *each) for each in found]), truth)
    np.testing.assert_allclose(errors, [3, 90, 3])


def test_the_smallest_rectangle_round_points():
    corners = turned_corners(50, 50, 40, 10, 30)
    found = smallest_rectangle(np.r_[corners[::-1], [[50, 50], [52, 51]]])
    assert turned_iou(found[None], corners[None]) == pytest.approx(1)
    assert np.hypot(*(found[1] - found[0])) == pytest.approx(40)
