"""The benchmarks' figures are right."""

import numpy as np
import pytest

from benchmarks.common import ruler, score, xywh
from eyespot import Detections


def picture(rng):
    """Labels, some of them to ignore, and detections that are shifted, repeated or false."""
    corners = rng.uniform(0, 300, (rng.integers(6), 2))
    boxes = np.c_[corners, corners + rng.uniform(40, 90, corners.shape)]
    near = boxes[rng.integers(0, 3, len(boxes)).cumsum() % max(len(boxes), 1)]
    false = np.tile(rng.uniform(0, 300, (rng.integers(4), 2)), 2) + np.array([0, 0, 30, 30])
    found = np.r_[near + rng.normal(3, 4, near.shape), false]
    labels = Detections(boxes, class_name="thing", ignore=rng.random(len(boxes)) < 0.2)
    return labels, Detections(found, rng.random(len(found)))


def test_a_false_alarm_between_two_finds():
    boxes = [(0, 0, 10, 10), (20, 0, 30, 10), (40, 0, 50, 10)]
    figures = score([Detections(boxes[::2])], [Detections(boxes, [0.9, 0.8, 0.7])])
    assert figures["ap50"] == figures["ap"] == pytest.approx((1 + 2 / 3) / 2)
    assert (figures["recall_at_0.1_per_image"], figures["recall_at_10"]) == (0.5, 1)


@pytest.mark.parametrize("options", [{}, {"reshape": True}, {"aspect": 0.41}])
def test_they_are_those_of_the_script_that_comes_with_the_data(data, options):
    if not (data.parent / "tools" / "score.py").is_file():
        pytest.skip("the scoring script is not beside the data")
    rng, peer = np.random.default_rng(0), ruler()
    labels, found = zip(*(picture(rng) for _ in range(80)), strict=True)
    truth = [(xywh(each.xyxy[~each.ignore]), xywh(each.xyxy[each.ignore])) for each in labels]
    rows = [np.c_[xywh(each.xyxy), each.confidence] for each in found]
    if options.get("reshape"):
        rows = peer.reshape(truth, rows)
    if aspect := options.get("aspect"):
        truth = [(peer.with_aspect(boxes, aspect), ignored) for boxes, ignored in truth]
        rows = [peer.with_aspect(each, aspect) for each in rows]
    expected = peer.figures(truth, rows)
    assert 0.1 < expected["ap50"] < 0.9
    assert score(labels, found, **options) == pytest.approx(expected)
