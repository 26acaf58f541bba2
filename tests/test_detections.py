import numpy as np
import pytest

from eyespot import Detections, InputError
from eyespot.learn.calibration import Calibration

FOUND = Detections(
    [[0, 0, 4, 9], [-5, 2, 3, 30], [50, 0, 60, 5]], [0.2, 0.9, 0.5], [0, 1, 0], list("aba")
)


def test_rows_are_picked_by_number_mask_and_order():
    assert FOUND[1] == FOUND[FOUND.class_name == "b"] == FOUND.best_first()[:1]
    assert Detections.concatenate(list(FOUND)) == FOUND
    assert FOUND[:0].xyxy.shape == (0, 4)


def test_clipping_drops_what_is_outside():
    assert FOUND.clipped(20, 20).xyxy.tolist() == [[0, 0, 4, 9], [0, 2, 3, 20]]


def test_moving_takes_the_keypoints_along():
    moved = FOUND[0].replace(keypoints=[[[1, 2, 2]]]).moved(scale=2, shift=(10, 0))
    assert (moved.xyxy.tolist(), moved.keypoints.tolist()) == ([[10, 0, 18, 18]], [[[12, 4, 2]]])


def test_a_column_of_the_wrong_length_is_named():
    with pytest.raises(InputError, match="confidence"):
        FOUND.replace(confidence=[1, 2])


def test_supervision_gets_the_same_rows():
    theirs = FOUND.to_supervision()
    assert (theirs.xyxy == FOUND.xyxy).all()
    assert theirs["class_name"].tolist() == list("aba")


def test_calibration_recovers_the_true_curve_and_keeps_the_order():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 5, 4000)
    curve = Calibration.fit(scores, rng.logistic(size=4000) < 0.8 * (scores - 2))
    assert (curve.slope, curve.midpoint) == pytest.approx((0.8, 2), abs=0.15)
    assert (np.diff(curve.confidence(np.arange(-200.0, 200))) > 0).all()


def test_the_prior_holds_in_a_wide_gap():
    scores, right = np.array([-20.0, -15, 40, 50]), np.array([False, False, True, True])
    assert Calibration.fit(scores, right, Calibration(0.7, 3)).midpoint == pytest.approx(3, abs=0.1)


def test_a_replaced_column_is_checked_too():
    found = Detections([[0, 0, 1, 1], [0, 0, 2, 2]])
    assert found.replace(class_id=3).class_id.tolist() == [3, 3]
    with pytest.raises(InputError, match="confidence"):
        found.replace(confidence=[1, 1, 1])
    with pytest.raises(InputError, match="confidence"):
        found.replace(xyxy=[0, 0, 1, 1])
    with pytest.raises(InputError, match="flat array"):
        found[np.zeros((2, 2), int)]
