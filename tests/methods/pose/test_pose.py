from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import eyespot
from eyespot import Sample
from eyespot.detector import SearchOptions
from eyespot.io.synthetic.scenes import make_scene
from eyespot.methods.pose.silhouette import SIDE, overlaps
from eyespot.methods.pose.skeleton import Skeleton, spanned
from eyespot.parts.keypoints import KeypointModel
from eyespot.parts.puppets import make_puppets
from eyespot.report.figures import show
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.request import TrainRequest

SCENE = make_scene(0, size=(200, 200)).image


def right(points, sample, share=0.1):
    truth = sample.labels.keypoints[0, :, :2]
    return (
        np.linalg.norm(points[..., :2] - truth, axis=-1) <= share * np.ptp(truth, axis=0).max()
    ).mean()


def changed(data, image=lambda pixels: pixels, keypoints=lambda n, points: points):
    samples = (
        Sample(image(s.image), s.labels.replace(keypoints=keypoints(n, s.labels.keypoints.copy())))
        for n, s in enumerate(data)
    )
    return replace(data, samples=tuple(samples))


def on_the_lawn(mask):
    return np.where(mask > 0, np.uint8([20, 20, 160]), SCENE)


def one_unlabelled(n, points):
    points[0, n % 15] = 0
    return points


@pytest.fixture(scope="module")
def photo_model():
    data = changed(make_puppets(20), on_the_lawn, one_unlabelled)
    return eyespot.train(data, method="pose", types=3, rounds=2)


@pytest.fixture(scope="module")
def mask_model():
    return eyespot.train(make_puppets(40), method="pose", appearance="rectangles")


def test_hog_parts_learn_a_skeleton_with_gaps_in_its_labels(photo_model):
    unseen = changed(make_puppets(4, seed=1), on_the_lawn)
    found = [photo_model.detect(sample.image, min_confidence=0) for sample in unseen]
    assert np.mean([right(f.keypoints[0], s) for f, s in zip(found, unseen, strict=True)]) > 0.8
    points = found[0].keypoints[0, :, :2]
    assert found[0].xyxy[0] == pytest.approx(np.r_[points.min(0), points.max(0)])
    assert photo_model.keypoint_names == unseen.keypoint_names
    samples = photo_model.sample(unseen[0].image, 50)
    assert samples.shape == (50, 15, 2)
    assert samples.std(0).mean() > 0.5
    assert right(np.median(samples, 0), unseen[0]) > 0.7


def test_a_shallow_calibration_does_not_widen_the_close_search(photo_model):
    pyramid = photo_model.pyramid(photo_model.features.planes(SCENE))
    limits = photo_model.limits(*SCENE.shape[1::-1], SearchOptions())

    def searched(slope, **changes):
        calibration = replace(photo_model.calibration, slope=slope)
        return len(
            replace(photo_model, calibration=calibration, **changes).candidates(pyramid, limits)
        )

    assert searched(0.5) == searched(10) < searched(0.5, least_slope=0)


def test_the_glance_finds_the_figures_that_a_search_of_every_level_finds(photo_model):
    figures = [sample.image for sample in changed(make_puppets(2, seed=1), on_the_lawn)]
    picture = np.hstack([figures[0], SCENE, figures[1]])
    pyramid = photo_model.pyramid(photo_model.features.planes(picture))
    limits = photo_model.limits(600, 200, SearchOptions())
    quick = photo_model.candidates(pyramid, limits)
    full = WindowDetector.candidates(photo_model, pyramid, limits)
    for side in (lambda found: found.xyxy[:, 2] < 220, lambda found: found.xyxy[:, 0] > 380):
        assert quick[side(quick)].best_first()[0] == full[side(full)].best_first()[0]


def test_parts_learned_apart_find_poses_too():
    model = eyespot.train(make_puppets(12), method="pose", types=3, joint=False)
    (sample,) = make_puppets(1, seed=1)
    assert right(model.detect(sample.image, min_confidence=0).keypoints[0], sample, 0.15) > 0.7


def test_rectangles_recover_the_pose_of_noisy_figures(mask_model):
    unseen = make_puppets(6, seed=1, noise=0.1)
    shares = [right(mask_model.detect(s.image).keypoints[0], s, 0.05) for s in unseen]
    assert np.mean(shares) > 0.9


def test_rectangles_subtract_a_background_even_in_a_region(mask_model, tmp_path):
    Image.fromarray(SCENE).save(tmp_path / "empty.png")
    options = {"appearance": "rectangles", "background": str(tmp_path / "empty.png")}
    trained = eyespot.train(changed(make_puppets(20), on_the_lawn), method="pose", **options)
    (sample,) = changed(make_puppets(1, seed=1), on_the_lawn)
    for model in (trained, mask_model.with_background([SCENE])):
        assert not len(model.detect(SCENE, min_confidence=0))
        assert not len(model.detect(sample.image, max_size=20))
        for region in (None, (10, 5, 195, 200)):
            assert right(model.detect(sample.image, region=region).keypoints[0], sample) > 0.9
    with pytest.raises(eyespot.InputError, match="the background is 200x200"):
        trained.detect(SCENE[1:])


@pytest.mark.parametrize("name", ["photo_model", "mask_model"])
def test_odd_pictures_saving_and_figures(request, name, tmp_path):
    model, rng = request.getfixturevalue(name), np.random.default_rng(0)
    for shape in [(1, 1), (1, 400), (400, 2), (30, 31), (150, 150)]:
        assert not len(model.detect(np.zeros(shape, np.uint8)))
        assert not len(model.detect(np.full(shape, 255, np.uint8), min_confidence=0))
        noise = rng.integers(256, size=shape, dtype=np.uint8)
        assert np.isfinite(model.detect(noise, min_confidence=0).xyxy).all()
    assert model.sample(np.zeros((1, 1), np.uint8), 5).shape == (0, 15, 2)
    image = make_puppets(1, seed=1)[0].image
    model.save(tmp_path / "pose.safetensors")
    found = eyespot.load(tmp_path / "pose.safetensors").detect(image, min_confidence=0)
    assert len(found)
    assert found == model.detect(image, min_confidence=0)
    titles = {axes.get_title() for axes in show(model, image).get_axes()}
    assert titles >= {"samples from the posterior", "whole branch", "+ transformed", "= sum"}
    assert len(show(model, np.zeros((1, 1), np.uint8)).get_axes()) == 3


@pytest.mark.parametrize(
    ("names", "mirror"),
    [
        (("nose", "left_eye", "right_eye"), [0, 2, 1]),
        (("L_paw", "tail", "R_paw"), [2, 1, 0]),
        (("LEye", "REye", "Lip"), [1, 0, 2]),
        (("FrontLeft", "FrontRight", "c"), [1, 0, 2]),
        (("a", "b", "c"), None),
        (("left", "b", "c"), None),
    ],
)
def test_sides_are_read_from_the_names_and_gaps_in_the_skeleton_closed(names, mirror):
    data = changed(make_puppets(3), keypoints=lambda n, points: points[:, :3])
    data = replace(data, keypoint_names=names, skeleton=((0, 2),))
    skeleton = Skeleton.learn(TrainRequest(data).training_set())
    assert (None if skeleton.mirror is None else skeleton.mirror.tolist()) == mirror
    assert set(map(frozenset, skeleton.edges.tolist())) == {frozenset((0, 2)), frozenset((1, 2))}


def test_a_box_around_more_than_the_keypoints_becomes_a_region_to_ignore():
    keypoints = np.array([[(10, 10, 2), (20, 40, 1), (0, 0, 0)]] * 3) * [[[1]], [[1]], [[0]]]
    boxes = [(10, 10, 20, 41), (0, 0, 50, 50), (5, 5, 9, 9)]
    labels = spanned(eyespot.Detections(boxes, keypoints=keypoints))
    np.testing.assert_array_equal(labels.xyxy, [(10, 10, 20, 40)] * 2 + boxes[1:])
    assert labels.ignore.tolist() == [False, False, True, True]


def test_data_that_cannot_give_a_pose_is_refused():
    with pytest.raises(eyespot.TrainingError, match="keypoints"):
        eyespot.train([make_scene(0)], method="pose")
    headless = changed(make_puppets(3), keypoints=lambda n, p: p * (np.arange(15) != 2)[:, None])
    with pytest.raises(eyespot.TrainingError, match="'head' is never labelled"):
        eyespot.train(headless, method="pose")
    with pytest.raises(eyespot.TrainingError, match="stands alone on the foreground"):
        eyespot.train(
            changed(make_puppets(3), np.zeros_like), method="pose", appearance="rectangles"
        )


@pytest.mark.kernels
def test_the_overlap_of_rectangles_with_a_mask():
    mask = np.zeros((SIDE, SIDE))
    mask[20:28, 9:51] = 1
    exact, half, outside = [(10, 24), (50, 24)], [(10, 28), (50, 28)], [(-50, -9), (300, -200)]
    poses = np.array([[exact, exact], [half, half], [exact, half], [outside, outside]])
    assert overlaps(mask, poses, np.array([8, 8])) == pytest.approx([1, 1 / 3, 2 / 3, 0], abs=1e-5)
    assert overlaps(mask, poses[[2, 0, 2]], np.array([8, 8])) == pytest.approx([2 / 3, 1, 2 / 3])


def test_a_graph_tells_like_parts_apart():
    train, unseen = make_puppets(60, spread=0.3), make_puppets(5, seed=1, spread=0.3)
    images, points = [s.image for s in train], [s.labels.keypoints[0, :, :2] for s in train]
    shares = {}
    for graph in ("bag", "tree"):
        model = KeypointModel.fit(images, points, graph=graph, part_size=24)
        shares[graph] = np.mean([right(model.locate(s.image), s) for s in unseen])
    assert shares["tree"] > max(shares["bag"], 0.85)
    assert model.locate(np.zeros((1, 1), np.uint8)).shape == (15, 2)
    with pytest.raises(eyespot.InputError, match="points must be"):
        KeypointModel.fit(images, points[1:])
