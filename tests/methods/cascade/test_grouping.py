import numpy as np
import pytest

from eyespot.methods.cascade.grouping import clip_rectangles, group_rectangles


@pytest.mark.kernels
def test_alike_boxes_are_averaged_and_lone_ones_dropped():
    boxes = [[100, 10, 40, 40], [0, 0, 20, 20], [102, 12, 40, 40], [300, 0, 9, 9], [2, 0, 20, 22]]
    groups = group_rectangles(np.array(boxes), 1, scores=np.array([-3, 1, -2, 9, 0.5]))
    assert groups.boxes.tolist() == [[101, 11, 40, 40], [1, 0, 20, 21]]
    assert groups.counts.tolist() == [2, 2]
    assert group_rectangles(np.array(boxes), 0, lone=True).counts.tolist() == [2, 2, 1]
    assert groups.scores.tolist() == [-2, 1]
    assert clip_rectangles(groups, 100, 15).boxes.tolist() == [[1, 0, 20, 15]]


@pytest.mark.parametrize("count", [1, 7, 60, 900])
def test_grouping_matches_opencv(count):
    cv2 = pytest.importorskip("cv2")
    random = np.random.default_rng(count)
    boxes = np.c_[random.integers(-20, 120, (count, 2)), random.integers(10, 70, (count, 2))]
    for threshold, eps in [(1, 0.2), (2, 0.1), (3, 0.3), (1, 0.7), (0, 0.2)]:
        expected, counts = cv2.groupRectangles(boxes.tolist(), threshold, eps)
        groups = group_rectangles(boxes, threshold, eps)
        assert groups.boxes.tolist() == np.reshape(expected, (-1, 4)).tolist()
        assert groups.counts.tolist() == np.ravel(counts).tolist()
