import numpy as np
import pytest

from eyespot.ops import boxes
from eyespot.ops.suppress import nms_assign, suppress, suppress_turned


def random_boxes(count, seed=0):
    rng = np.random.default_rng(seed)
    return boxes.around(rng.uniform(0, 100, (count, 2)), rng.uniform(10, 50, (count, 2)))


def slow_suppress(xyxy, scores, overlap, inside, classes):
    kept, area = [], boxes.areas(xyxy)
    close = boxes.iou(xyxy, xyxy) > overlap
    close |= boxes.intersections(xyxy, xyxy) > inside * area[:, None] + 1e-6
    for row in np.argsort(-scores):
        if not (close[row, kept] & (classes[kept] == classes[row])).any():
            kept.append(row)
    return kept


def test_overlap_of_known_boxes():
    a, b = np.array([[0.0, 0, 2, 2]]), np.array([[1.0, 1, 3, 3], [5, 5, 6, 6], [0, 0, 2, 2]])
    assert boxes.iou(a, b)[0] == pytest.approx([1 / 7, 0, 1])


def test_offsets_undo_each_other():
    a, b = random_boxes(5), random_boxes(5, 1)
    assert boxes.offset_by(a, boxes.offsets_to(a, b)) == pytest.approx(b)


@pytest.mark.kernels
@pytest.mark.parametrize("count", [0, 1, 7, 16, 17, 200])
@pytest.mark.parametrize("inside", [0.7, 1.0])
def test_suppression_agrees_with_the_slow_one_upright_and_turned(count, inside):
    xyxy, rng = random_boxes(count), np.random.default_rng(1)
    scores, classes = rng.random(count), rng.integers(2, size=count)
    options = {"overlap": 0.3, "inside": inside, "classes": classes}
    expected = slow_suppress(xyxy, scores, **options)
    assert suppress(xyxy, scores, **options).tolist() == expected
    turn = np.array([[0.8, 0.6], [-0.6, 0.8]])
    assert suppress_turned(boxes.corners_of(xyxy) @ turn, scores, **options).tolist() == expected


@pytest.mark.kernels
def test_many_boxes_of_mixed_sizes_spread_over_a_large_picture():
    rng = np.random.default_rng(0)
    xyxy = boxes.around(rng.uniform(-50, 900, (1500, 2)), np.exp(rng.uniform(2, 5.5, (1500, 2))))
    scores, classes = rng.random(1500), rng.integers(2, size=1500)
    options = {"overlap": 0.3, "inside": 0.7, "classes": classes}
    assert suppress(xyxy, scores, **options).tolist() == slow_suppress(xyxy, scores, **options)
    owner, fit = nms_assign(xyxy, overlap=0.3)
    assert fit == pytest.approx(boxes.paired_iou(xyxy, xyxy[owner]), abs=1e-4)


@pytest.mark.kernels
def test_each_box_knows_its_owner():
    xyxy = random_boxes(60)
    owner, fit = nms_assign(xyxy, overlap=0.3)
    assert fit == pytest.approx(boxes.paired_iou(xyxy, xyxy[owner]), abs=1e-5)
    assert (owner[owner] == owner).all()
