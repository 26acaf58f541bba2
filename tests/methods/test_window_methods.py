import json
import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression
from support import RELEASED
from support.walkers import average_precision, scenes, with_twin

import eyespot
from eyespot import Detections, InputError, ModelError, Sample, TrainingError
from eyespot.opencv.hog_export import export_hog
from eyespot.ops.boxes import centres, iou, offset_by, sides

SAVED = RELEASED / "windows"
TRAIN, TEST = scenes(range(12)), scenes(range(100, 108))
SMALL = {"examples": 150, "hard_negatives": 300, "rounds": 1, "mirror": True}


@cache
def trained(method):
    return eyespot.train(TRAIN, method=method, **SMALL)


def precision(detector, samples=TEST):
    return average_precision(samples, [detector.detect(s.image, min_confidence=0) for s in samples])


@pytest.mark.parametrize("method", ["hog", "wavelets", "window"])
def test_a_method_learns_and_is_saved(tmp_path, method):
    detector = trained(method)
    assert precision(detector) > 0.85
    detector.save(tmp_path / "model")
    for twin in (eyespot.load(tmp_path / "model"), pickle.loads(pickle.dumps(detector))):
        assert twin.detect(TEST[0].image) == detector.detect(TEST[0].image)


def mean_overlap(detector, samples):
    found = (detector.detect(s.image, min_confidence=0)[:10] for s in samples)
    pairs = zip(samples, found, strict=True)
    return np.concatenate([iou(s.labels.xyxy, own.xyxy).max(1) for s, own in pairs]).mean()


def test_fitted_boxes_follow_the_objects_more_closely_than_windows():
    detector = trained("hog")
    assert mean_overlap(detector, TEST) > mean_overlap(replace(detector, refiners=()), TEST) + 0.01


def test_tight_crops_do_not_teach_their_own_edges():
    def crop(sample, box):
        pixels = sample.image[box[1] : box[3], box[0] : box[2]]
        return Sample(pixels, Detections([0, 0, *pixels.shape[1::-1]], class_name="toadstool"))

    crops = [crop(s, box) for s in TRAIN for box in s.labels.xyxy.astype(int)]
    hidden = [s.with_labels(s.labels.replace(ignore=True)) for s in TRAIN]
    detector = eyespot.train(crops + hidden, method="hog", **SMALL)
    window = detector.scorers[0].window
    assert window.rows < window.height
    assert precision(detector) > 0.85
    assert mean_overlap(detector, TEST) > 0.7


def test_only_enlarged_levels_are_penalised():
    detector = trained("hog")
    penalised = replace(detector.scorers[0], bias=9.0, usual_scale=1.0, upscale_penalty=1.5)
    pyramid = detector.pyramid(detector.features.planes(TEST[0].image))
    for index, loss in ((-detector.levels_per_octave, 1.5), (0, 0), (3, 0)):
        expected = penalised.respond(pyramid[index]).ravel() - loss
        np.testing.assert_allclose(penalised.scan(pyramid, index).score, expected, atol=1e-4)


def test_threads_change_nothing():
    eyespot.set_threads(3)
    try:
        again = eyespot.train(TRAIN, method="hog", **SMALL)
    finally:
        eyespot.set_threads(None)
    np.testing.assert_array_equal(again.scorers[0].weights, trained("hog").scorers[0].weights)


def test_two_classes_in_lab_colour():
    options = {**SMALL, "space": "lab", "gamma": "none", "cell_size": 6}
    detector = eyespot.train(scenes(range(16), classes=2), method="hog", **options)
    assert precision(detector, scenes(range(100, 108), classes=2)) > 0.8
    with pytest.raises(ModelError, match="one class"):
        export_hog(detector, "unwritten.xml")


def test_people_get_the_window_of_dalal_and_triggs():
    tall = [
        Sample(Image.fromarray(s.image).resize((200, 400)), s.labels.moved(scale=(1.25, 10 / 3)))
        for s in TRAIN[:3]
    ]
    detector = eyespot.train(tall, method="hog", **{**SMALL, "rounds": 0})
    assert detector.scorers[0].weights.shape == (36, 15, 7)


def test_opencv_finds_the_objects_with_an_exported_model(tmp_path):
    cv2 = pytest.importorskip("cv2")
    assert "BGR" in export_hog(trained("hog"), tmp_path / "model.xml")
    large = cv2.resize(TEST[0].image[..., ::-1], None, fx=3, fy=3)
    descriptor = cv2.HOGDescriptor(str(tmp_path / "model.xml"))
    boxes, scores = descriptor.detectMultiScale(large, 0, (4, 4), (24, 24), 1.1, 0)
    x, y, width, height = boxes[scores.argmax()] / 3
    assert abs(centres(TEST[0].labels.xyxy) - (x + width / 2, y + height / 2)).max(1).min() < 4


def redness(crop):
    return (crop[::4, ::4, 0] / (crop[::4, ::4].sum(2) + 1)).ravel()


@pytest.mark.parametrize(
    ("descriptor", "classifier"),
    [("pixels", "boosting"), ("pca", "knn"), ("colour-histogram", "linear-svm")],
)
def test_any_descriptor_goes_with_any_classifier(descriptor, classifier):
    options = {"descriptor": descriptor, "classifier": classifier, "size": 10, "min_size": 17}
    assert precision(eyespot.train(TRAIN, method="window", **options, **SMALL)) > 0.5


def test_a_slow_classifier_sees_only_what_is_proposed(tmp_path):
    crops = []
    options = {"descriptor": lambda crop: crops.append(crop) or redness(crop), **SMALL}
    options |= {"classifier": LogisticRegression(), "proposer": trained("hog")}
    detector = eyespot.train(TRAIN, method="window", **options)
    crops.clear()
    assert precision(detector) > 0.85
    assert len(crops) < 30 * len(TEST)
    assert "proposer" in " ".join(detector.training.notes)
    with pytest.raises(ModelError, match="cannot hold"):
        detector.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("hog", {"window": (60, 128)}, "multiples of 8"),
        ("hog", {"cost": -1.0}, "above 0"),
        ("hog", {"norm": "l1"}, "l2-hys"),
        ("wavelets", {"rounds": -1}, "whole number"),
        ("window", {"descriptor": "sift"}, "colour-histogram"),
        ("window", {"descriptor": lambda crop: [np.nan]}, "finite"),
        ("window", {"proposer": 3}, "detector"),
        ("context", {}, "needs the option detector"),
    ],
)
def test_bad_options_name_their_cause(method, options, message):
    with pytest.raises(InputError, match=message):
        eyespot.train(TRAIN, method=method, **options)


@pytest.fixture(scope="module")
def motion():
    return eyespot.train([with_twin(seed) for seed in range(16)], method="motion", effort=0.1)


def test_motion_tells_what_moves_from_its_twin(motion):
    pairs = [with_twin(seed) for seed in range(100, 112)]
    found = [motion.detect_moving(s.image, s.previous.image, min_confidence=0) for s in pairs]
    assert average_precision(pairs, found) > 0.95
    assert precision(motion, pairs) < 0.85


def test_motion_in_a_stream_a_region_and_a_repeated_frame(motion):
    sample, stream = with_twin(100), motion.stream(track=False)
    now, before = sample.image, sample.previous.image
    assert stream.detect(before) == motion.detect(before)
    assert stream.detect(now) == motion.detect_moving(now, before)
    assert stream.detect(now) == motion.detect(now)
    region = sample.labels.xyxy[0] + (-14, -9, 14, 14)
    found = motion.detect_moving(now, before, region=region)
    np.testing.assert_allclose(found.xyxy, sample.labels.xyxy, atol=5)
    assert motion.detect_moving(now, before[:100]) == motion.detect(now)


def test_motion_needs_video():
    with pytest.raises(TrainingError, match="frames of video"):
        eyespot.train(TRAIN, method="motion")


def lower_only(samples):
    """The same pictures, in which only the objects of the lower half count."""
    return [s.with_labels(s.labels[centres(s.labels.xyxy)[:, 1] > 60]) for s in samples]


def test_context_learns_where_objects_stand():
    plain, unseen = trained("hog"), lower_only(scenes(range(100, 120)))
    detector = eyespot.train(lower_only(scenes(range(20, 70))), method="context", detector=plain)
    assert precision(detector, unseen) > max(precision(plain, unseen) + 0.15, 0.9)
    assert not detector.training.notes
    sample = next(s for s in unseen if len(s.labels))
    part = detector.detect(sample.image, region=(0, 32, 160, 120))
    assert len(part) >= len(sample.labels)


def test_context_that_does_not_help_changes_nothing():
    plain, samples = replace(trained("hog"), threshold=0.3), scenes(range(20, 36))
    samples = [s.with_labels(plain.detect(s.image)) for s in samples]
    detector = eyespot.train(samples, method="context", detector=plain)
    assert "changes nothing" in " ".join(detector.training.notes)
    assert all(detector.detect(s.image) == plain.detect(s.image) for s in TEST)


def test_context_moves_boxes_to_where_the_labels_have_them():
    def taller(samples):
        grown = (offset_by(s.labels.xyxy, np.array([0, -0.45, 0, 0.45])) for s in samples)
        return [
            s.with_labels(s.labels.replace(xyxy=b)) for s, b in zip(samples, grown, strict=True)
        ]

    plain, unseen = trained("hog"), taller(TEST)
    detector = eyespot.train(taller(scenes(range(20, 50))), method="context", detector=plain)
    assert mean_overlap(detector, unseen) > mean_overlap(plain, unseen) + 0.15


def test_context_keeps_a_detector_moving(motion):
    pairs = [with_twin(seed) for seed in range(20, 32)]
    detector = eyespot.train(pairs, method="context", detector=motion)
    found = [detector.detect_moving(s.image, s.previous.image) for s in pairs]
    assert average_precision(pairs, found) > 0.9


NAMES = ["hog", "wavelets", "window", "proposed", "motion", "context"]


def saved_result(detector):
    if detector.sees_motion:
        pair = with_twin(100)
        return detector.detect_moving(pair.image, pair.previous.image, min_confidence=0)[:1]
    return detector.detect(np.asarray(Image.open(SAVED / "scene.png")), min_confidence=0)[:1]


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_model_gives_the_same_results_and_is_shown(cli, tmp_path, name):
    path = SAVED / f"{name}.safetensors"
    found, expected = (
        saved_result(eyespot.load(path)),
        json.loads((SAVED / "found.json").read_text()),
    )
    np.testing.assert_allclose(found.xyxy[0], expected[name][:4], atol=0.5)
    assert found.confidence[0] == pytest.approx(expected[name][4], abs=0.02)
    assert cli("show", path, SAVED / "scene.png", "-o", tmp_path / "shown.png")[0] == 0
    assert eyespot.read_image(tmp_path / "shown.png").std() > 20


@pytest.mark.kernels
@pytest.mark.parametrize("name", NAMES)
def test_pictures_of_any_size_are_searched_within_their_edges(name):
    detector, rng = eyespot.load(SAVED / f"{name}.safetensors"), np.random.default_rng(0)
    for shape in [(1, 1), (1, 70, 3), (70, 2), (17, 19, 3), (33, 65), (64, 129, 3)]:
        now, before = rng.integers(0, 256, (2, *shape), np.uint8)
        found = detector.detect(now, min_confidence=0)
        if name == "motion":
            found = Detections.concatenate([found, detector.detect_moving(now, before)])
        assert ((found.xyxy >= 0) & (found.xyxy <= shape[1::-1] * 2)).all()
    assert not len(detector.detect(np.full((90, 90), 128, np.uint8)))


def test_parts_that_do_not_fit_are_refused():
    hog, window = (eyespot.load(SAVED / f"{name}.safetensors") for name in ("hog", "window"))
    for change in (
        lambda: replace(hog, features=replace(hog.features, bins=8)),
        lambda: replace(hog.scorers[0], weights=hog.scorers[0].weights[:, 1:]),
        lambda: replace(window, features=hog.features),
        lambda: replace(window.scorers[0], window=replace(window.scorers[0].window, rows=2)),
    ):
        with pytest.raises(ModelError):
            change()


def test_without_fit_boxes_every_box_has_the_shape_of_the_window():
    def spread_of_aspects(detector):
        found = Detections.concatenate([detector.detect(sample.image) for sample in TEST])
        inside = (found.xyxy[:, :2] > 0).all(1) & (found.xyxy[:, 2:] < TEST[0].size).all(1)
        return np.ptp(np.log(np.divide(*sides(found.xyxy[inside]).T)))

    plain = eyespot.train(TRAIN, method="hog", fit_boxes=False, **SMALL)
    assert spread_of_aspects(plain) < 0.01 < spread_of_aspects(trained("hog"))
