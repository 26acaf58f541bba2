"""Finding the boxes with the pretrained features."""

import numpy as np
import pytest
from support.serving import write_with_and_without

import eyespot
from eyespot.methods.weak.crops import Backbones
from eyespot.methods.weak.extent import common_growth, grown, growth_to_cover
from eyespot.ops.boxes import iou, offset_by, paired_iou


def test_a_box_grows_over_the_high_ground_that_it_touches():
    distances = np.zeros((20, 20))
    distances[6:18, 6:14] = distances[:2, :2] = 1  # The box is [6:14, 6:14].
    assert growth_to_cover(distances) == pytest.approx([0, 0, 0, 0.5], abs=0.04)
    assert not growth_to_cover(np.ones((20, 20))).any()


def test_boxes_on_one_half_of_the_toadstools_grow_over_the_other(published_weights, tmp_path):
    truth = write_with_and_without(tmp_path, 16)
    shown, without = (
        [eyespot.Sample(path) for path in truth if path.parent.name == side]
        for side in ("with", "without")
    )
    whole = np.array([truth[sample.path].xyxy[0] for sample in shown], float)
    halves = offset_by(whole, np.array([0, 0, -0.5, 0]))
    backbone = Backbones.from_weights(published_weights).fine
    growth = common_growth(backbone, shown, halves, without, np.random.default_rng(0))
    assert np.median(paired_iou(grown(halves, growth, shown[0].size), whole)) > 0.65


@pytest.mark.filterwarnings("error")
def test_the_boxes_fit_the_toadstools(published_weights, tmp_path):
    truth = write_with_and_without(tmp_path, 8)
    found = eyespot.find_boxes(tmp_path / "with", tmp_path / "without")
    fits = [iou(s.labels.xyxy[~s.labels.ignore], truth[s.path].xyxy).max(1) for s in found]
    assert len(found) >= 7 and (np.concatenate(fits) > 0.5).mean() > 0.8
