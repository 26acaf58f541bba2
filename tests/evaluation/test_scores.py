"""The figures against pycocotools, against values worked by hand, and under redrawn pictures."""

import tracemalloc

import numpy as np
import pytest
from support.label_files import turned_corners

from eyespot import Detections
from eyespot.evaluation.comparison import compare
from eyespot.evaluation.matching import FALSE, IGNORED, TRUE, match
from eyespot.evaluation.scores import score, weighted_ap50
from eyespot.ops.boxes import bounds_of

NAMES = ["a", "b", "c", "never labelled"]


def scenes(seed, pictures=25):
    """Whole pixels and coarse confidences, so that overlaps and ranks often tie."""
    rng = np.random.default_rng(seed)
    found, labels = [], []
    for picture in range(pictures):
        count, guesses = rng.integers(0, 9), 500 if picture == 3 else rng.integers(0, 20)
        corners = rng.integers(0, 30, (count + 1, 2))
        boxes = np.c_[corners, corners + rng.integers(1, 6, (count + 1, 2)) * 4]
        classes, copied = rng.integers(0, 3, count + 1), rng.integers(0, count + 1, guesses)
        crowd = rng.random(count + 1) < 0.15
        labels.append(Detections(boxes, 1, classes, np.take(NAMES, classes), crowd)[:count])
        guessed = np.where(rng.random(guesses) < 0.8, classes[copied], rng.integers(0, 4, guesses))
        shaken = boxes[copied] + rng.integers(-1, 2, (guesses, 4))
        confidence = rng.random(guesses).round(1)
        found.append(Detections(shaken, confidence, guessed, np.take(NAMES, guessed)).best_first())
    return found, labels


def coco_rows(groups):
    rows = [(key, row) for key, group in enumerate(groups) for row in group]
    return [
        {
            "id": number,
            "image_id": key,
            "category_id": row.class_id.item(),
            "bbox": np.r_[row.xyxy[0, :2], row.xyxy[0, 2:] - row.xyxy[0, :2]].tolist(),
            "area": row.size.item() ** 2,
            "iscrowd": int(row.ignore.item()),
            "score": row.confidence.item(),
        }
        for number, (key, row) in enumerate(rows, 1)
    ]


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(4))
def test_coco_ap_equals_pycocotools(seed):
    coco, cocoeval = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    found, labels = scenes(seed)
    truth = coco.COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": key} for key in range(len(labels))],
        "categories": [{"id": key} for key in range(len(NAMES))],
        "annotations": coco_rows(labels),
    }
    truth.createIndex()
    theirs = cocoeval.COCOeval(truth, truth.loadRes(coco_rows(found)), "bbox")
    theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    ours = score(found, labels, NAMES)
    np.testing.assert_allclose([ours.ap, ours.coco_ap50], theirs.stats[:2], atol=1e-12)
    by_class = theirs.eval["precision"][:, :, :3, 0, -1].mean((0, 1))
    np.testing.assert_allclose([each.ap for each in ours.present], by_class, atol=1e-12)


@pytest.mark.kernels
def test_each_label_is_claimed_once_and_crowds_excuse():
    truth = Detections([[0, 0, 10, 10], [50, 0, 90, 40]], ignore=[False, True])
    boxes = [[0, 0, 10, 10], [0, 0, 10, 9], [0, 0, 10, 10], [60, 5, 65, 9], [45, 0, 52, 9]]
    found = Detections(boxes, class_name=["other", *["object"] * 4])
    assert match(found, truth).tolist() == [FALSE, TRUE, FALSE, IGNORED, FALSE]


def test_figures_worked_by_hand():
    here, there = [0, 0, 10, 10], [20, 20, 30, 30]
    labels = [Detections([here, there]), Detections(here), Detections(here)]
    found = [
        Detections([here, there], [0.9, 0.4]),
        Detections([there, here], [0.8, 0.6]),
        Detections(),
    ]
    scores = score(found, labels, ["object"])
    assert scores.ap50 == pytest.approx(1 / 4 + 2 / 4 * 3 / 4)
    assert (scores.found, scores.false_alarms, scores.objects) == (2, 1, 4)
    assert (scores.precision, scores.recall, scores.f1) == (2 / 3, 1 / 2, 4 / 7)
    assert (scores.recall_at(0), scores.recall_at(1)) == (1 / 4, 3 / 4)
    # One false alarm in three pictures is allowed at the last two of the nine rates.
    assert scores.miss_rate == pytest.approx((0.75**7 * 0.25**2) ** (1 / 9))


def test_no_results_at_all():
    scores = score([Detections()], [Detections([0, 0, 9, 9])], ["object"])
    assert (scores.ap50, scores.ap, scores.miss_rate, scores.f1) == (0, 0, 1, 0)


def test_weights_act_as_repeated_pictures():
    found, labels = scenes(0)
    drawn = np.random.default_rng(0).integers(0, len(found), len(found))
    repeated = score([found[i] for i in drawn], [labels[i] for i in drawn], NAMES)
    weights = np.bincount(drawn, minlength=len(found))[None]
    assert weighted_ap50(score(found, labels, NAMES), weights) == pytest.approx([repeated.ap50])


def test_a_comparison_tells_a_real_gain_from_luck():
    found, labels = scenes(1)
    usual, perfect = score(found, labels, NAMES), score(labels, labels, NAMES)
    better = compare(perfect, usual)
    assert better.is_clear and better.interval[0] < better.gain < better.interval[1]
    assert (len(better.gained), better.lost) == (usual.objects - usual.found, [])
    assert not compare(score([labels[0], *found[1:]], labels, NAMES), usual).is_clear


def turned(*boxes):
    corners = np.array([turned_corners(*box) for box in boxes])
    return Detections(bounds_of(corners), np.linspace(0.9, 0.8, len(boxes)), corners=corners)


def test_turned_boxes_are_scored_by_their_own_overlap_and_axis():
    labels = [turned(*[(x, 50, 80, 16, 40) for x in (50, 150, 250)]), Detections()]
    found = [turned((50, 50, 80, 16, 42), (150, 50, 16, 80, -46), (250, 50, 80, 16, -40))]
    scores = score([*found, Detections()], labels, ["object"])
    assert (scores.ap50, scores.turned_ap50) == pytest.approx((1, 2 / 3))
    assert scores.axis_error == pytest.approx(4, abs=0.01)
    upright = score([found[0].replace(corners=None)], labels[:1], ["object"])
    assert (upright.turned_ap50, upright.axis_error) == (None, None)


def test_a_crowded_picture_is_scored_whole_and_in_little_memory():
    corners = np.mgrid[:100, :100].reshape(2, -1).T * 12
    labels = Detections(np.c_[corners, corners + 14])
    score([labels[:2]], [labels[:2]], ["object"])
    tracemalloc.start()
    scores = score([labels], [labels], ["object"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (scores.ap, scores.crowded_pictures) == (1, 1)
    assert peak < 40e6
