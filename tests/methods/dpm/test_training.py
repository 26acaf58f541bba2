"""Small, real trainings of `dpm` and `voting`."""

import pickle

import numpy as np
import pytest

import eyespot
from eyespot.detector import SearchOptions
from eyespot.io.synthetic.scenes import make_scene
from eyespot.methods.dpm.model import exhaustive
from eyespot.ops.boxes import areas, intersections, iou
from eyespot.report.figures import show

OPTIONS = {
    "dpm": {"parts": 3, "root_rounds": 1, "part_rounds": 1, "hard_negatives": 200},
    "voting": {"words": 32, "examples": 300, "hard_negatives": 300, "rounds": 1, "mirror": True},
}
PANELS = {
    "dpm": {"parts", "deformation costs", "root's response", "part 3", "+ transformed", "= sum"},
    "voting": {"its votes", "the sum of all patches' votes"},
}


def scenes(seeds, classes=2):
    return [make_scene(seed, size=(270, 220), classes=classes) for seed in seeds]


@pytest.fixture(scope="module", params=OPTIONS)
def detector(request):
    return eyespot.train(scenes(range(14)), method=request.param, **OPTIONS[request.param])


def test_it_finds_both_classes_with_their_parts(detector):
    unseen = scenes(range(100, 106))
    found = [detector.detect(sample.image) for sample in unseen]
    right = [
        ((iou(s.labels.xyxy, f.xyxy) > 0.5) & (s.labels.class_name[:, None] == f.class_name)).any(1)
        for s, f in zip(unseen, found, strict=True)
    ]
    assert np.concatenate(right).mean() > 0.8
    assert sum(map(len, found)) < 1.3 * sum(map(len, right))
    best = eyespot.Detections.concatenate(found).best_first()[0]
    assert (intersections(best.parts[0], best.xyxy)[:, 0] > 0.3 * areas(best.parts[0])).all()


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (300, 3), (37, 41, 3), (200, 200)])
def test_tiny_and_blank_pictures_hold_nothing(detector, shape):
    assert detector.detect(np.zeros(shape, np.uint8)).xyxy.shape == (0, 4)


def test_threads_copies_and_figures(detector, tmp_path):
    image = scenes([100])[0].image
    found = detector.detect(image, min_confidence=0)
    detector.save(tmp_path / "model.safetensors")
    eyespot.set_threads(3)
    try:
        for copy in (
            eyespot.load(tmp_path / "model.safetensors"),
            pickle.loads(pickle.dumps(detector)),
        ):
            assert copy.detect(image, min_confidence=0) == found
    finally:
        eyespot.set_threads(None)
    titles = {axes.get_title() for axes in show(detector, image).get_axes()}
    assert "detections" in titles
    assert titles >= PANELS[detector.method]
    blank = show(detector, np.zeros((1, 1), np.uint8))
    assert "detections" in {axes.get_title() for axes in blank.get_axes()}


@pytest.mark.parametrize("detector", ["dpm"], indirect=True)
def test_the_sum_in_the_figure_is_highest_at_the_best_candidate(detector):
    axes = show(detector, scenes([100])[0].image).get_axes()[-1]
    assert axes.get_title() == "= sum"
    scores, (left, right, bottom, top) = axes.images[-1].get_array(), axes.images[-1].get_extent()
    x, y = axes.lines[0].get_xydata()[0]
    row, column = (y - top) / (bottom - top), (x - left) / (right - left)
    assert scores[int(row * len(scores)), int(column * scores.shape[1])] == scores.max()


@pytest.mark.parametrize("detector", ["dpm"], indirect=True)
def test_pruning_keeps_the_confident_detections(detector):
    image = scenes([101])[0].image
    pruned, full = detector.detect(image), exhaustive(detector).detect(image)
    assert len(pruned) == len(full) > 0
    assert (iou(pruned.xyxy, full.xyxy).max(0) > 0.85).all()


def test_training_does_not_depend_on_the_threads():
    data, models = scenes(range(2), 1), []
    try:
        for threads in (1, 3):
            eyespot.set_threads(threads)
            options = OPTIONS["dpm"] | {"mirror": False}
            models.append(eyespot.train(data, method="dpm", **options).scorers[0].components)
    finally:
        eyespot.set_threads(None)
    np.testing.assert_array_equal(models[0][0].parts, models[1][0].parts)
    assert len(models[0]) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"method": "dpm", "parts": 99},
        {"method": "dpm", "cost": 0},
        {"method": "voting", "words": 1},
        {"method": "voting", "covered": 1.5},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(eyespot.InputError, match="must"):
        eyespot.train([], **options)


def test_each_view_is_a_mirrored_pair_and_the_sizes_given_are_kept():
    options = OPTIONS["dpm"] | {"parts": 0, "views": 2, "min_size": 40, "max_size": 90}
    detector = eyespot.train(scenes(range(6), classes=1), method="dpm", **options)
    assert len(detector.scorers[0].components) == 4
    assert detector.sizes[0].limits(640, 480, SearchOptions()) == (40, 90)
