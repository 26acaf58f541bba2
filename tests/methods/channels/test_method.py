import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from support import RELEASED

import eyespot
from eyespot import Detections, EyespotWarning, Sample
from eyespot.io.synthetic.scenes import make_scene
from eyespot.ops.boxes import iou

SCENES = [make_scene(seed, size=(240, 180), classes=2) for seed in range(36)]
SEEN, UNSEEN = SCENES[:24], SCENES[24:]
SAVED = RELEASED / "channels"


@pytest.fixture(scope="module")
def detector():
    return eyespot.train(SEEN, method="channels", effort=0.4)


def all_found(found, labels, overlap=0.6):
    same = found.class_name[:, None] == labels.class_name
    return (
        len(found) == len(labels) and ((iou(found.xyxy, labels.xyxy) * same).max(0) > overlap).all()
    )


def test_it_finds_and_names_unseen_objects(detector):
    assert np.mean([all_found(detector.detect(s.image), s.labels) for s in UNSEEN]) > 0.9
    assert [each.name for each in detector.training.figures] == ["toadstool", "daisy"]
    assert min(each.ap50 for each in detector.training.figures) > 0.9


def test_the_threshold_only_filters(detector):
    every = detector.detect(UNSEEN[0].image, min_confidence=0)
    assert detector.detect(UNSEEN[0].image) == every[every.confidence >= 0.5]
    assert (np.diff(every.confidence) <= 0).all()
    assert detector.with_costs(miss=9).threshold == pytest.approx(0.1)


def test_the_seed_alone_decides_the_model(tmp_path):
    files = []
    for threads, seed in ((1, 0), (3, 0), (3, 1)):
        eyespot.set_threads(threads)
        eyespot.train(SEEN[:8], method="channels", effort=0.1, seed=seed).save(
            tmp_path / "m.safetensors"
        )
        files.append((tmp_path / "m.safetensors").read_bytes())
    assert files[0] == files[1] != files[2]


@pytest.mark.parametrize(
    ("pictures", "side", "size", "window", "floor"),
    [(4, 24, None, 28, 10), (8, 24, None, 20, 19.2), (8, 40, None, 28, 28), (8, 24, 32, 32, 19.2)],
)
def test_many_objects_bound_the_window_and_the_enlarging(pictures, side, size, window, floor):
    corners = 44 * np.indices((5, 4)).reshape(2, -1).T
    boxes = Detections(np.c_[corners, corners + side], class_name="tile")
    samples = [scene.with_labels(boxes) for scene in SEEN[:pictures]]
    options = {"size": size} if size else {}
    model = eyespot.train(samples, method="channels", effort=0.05, **options)
    assert model.scorers[0].window.size * model.features.cell == pytest.approx(window)
    assert model.sizes[0].floor == pytest.approx(floor)


def test_a_much_larger_copy_is_searched_at_its_own_scale(detector, tmp_path):
    Image.fromarray(UNSEEN[1].image).resize((2400, 1800)).save(tmp_path / "large.jpg")
    found = detector.detect(tmp_path / "large.jpg")
    assert all_found(found[found.size > 150], UNSEEN[1].labels.moved(scale=10))


def test_large_photos_teach_small_frames():
    large = [Sample(s.image.repeat(6, 0).repeat(6, 1), s.labels.moved(scale=6)) for s in SEEN[:14]]
    detector = eyespot.train(large, method="channels", effort=0.3)
    assert np.mean([all_found(detector.detect(s.image), s.labels) for s in UNSEEN]) > 0.7


def test_an_object_cut_by_the_border_is_found(detector):
    count = 0
    for sample in UNSEEN:
        left, _, right, _ = sample.labels.xyxy[0]
        cut = round(left + 0.2 * (right - left))
        piece = sample.labels[0].moved(shift=(-cut, 0)).clipped(240, 180)
        count += iou(detector.detect(sample.image[:, cut:]).xyxy, piece.xyxy).max(initial=0) > 0.6
    assert count >= len(UNSEEN) - 2


def test_every_kind_of_array_gives_the_same_boxes(detector):
    image = UNSEEN[2].image
    plain = detector.detect(image)
    opaque = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])
    for other in (opaque, image / 255, np.asfortranarray(image), Image.fromarray(image)):
        assert detector.detect(other) == plain
    assert detector.detect(image[..., ::-1], bgr=True) == plain


@pytest.mark.kernels
def test_any_size_down_to_one_pixel_is_safe():
    detector, rng = eyespot.load(SAVED / "channels.safetensors"), np.random.default_rng(0)
    for height, width in [(1, 1), (1, 70), (70, 1), *rng.integers(2, 140, (25, 2))]:
        noise = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
        found = detector.detect(noise, min_confidence=0, min_size=rng.uniform(5, 30))
        assert ((found.xyxy >= 0) & (found.xyxy <= [width, height] * 2)).all()
        for level in (0, 128, 255):
            assert not len(detector.detect(np.full((height, width), level, np.uint8)))


def test_a_grey_model_reads_large_bgr_arrays_alike_on_any_threads():
    grey = eyespot.train(SEEN, method="channels", effort=0.2, colour=False)
    image = np.tile(UNSEEN[0].image, (9, 7, 1))[:1501, :1499].copy()
    eyespot.set_threads(1)
    plain = grey.detect(image)
    eyespot.set_threads(3)
    assert not grey.sees_colour
    assert len(plain) >= 9 and grey.detect(image[..., ::-1].copy(), bgr=True) == plain


def test_threads_processes_and_files_agree(detector, tmp_path):
    images = [np.tile(sample.image, (3, 3, 1)) for sample in UNSEEN[:4]]
    eyespot.set_threads(1)
    serial = [detector.detect(image) for image in images]
    eyespot.set_threads(3)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(detector.detect, 4 * images)) == 4 * serial
    detector.save(tmp_path / "m.safetensors")
    for twin in (eyespot.load(tmp_path / "m.safetensors"), pickle.loads(pickle.dumps(detector))):
        assert twin.detect(images[0]) == serial[0]
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.map(detector.detect, images) == serial


def test_five_pictures_give_a_model_and_a_warning():
    detector = eyespot.train(SEEN[:5], method="channels", single_class=True, effort=0.3)
    assert "rough" in " ".join(detector.training.notes)
    assert eyespot.evaluate(detector, UNSEEN, single_class=True).ap50 > 0.6


def test_unusable_boxes_are_named_and_left_out():
    own = SEEN[0].labels
    odd = Detections(
        [own.xyxy[0], [5, 5, 5, 30], [9, 9, 17, 17], [900, 0, 950, 50]],
        class_name=own.class_name[0],
    )
    samples = [SEEN[0].with_labels(Detections.concatenate([own, odd])), *SEEN[1:12]]
    with pytest.warns(EyespotWarning) as caught:
        detector = eyespot.train(samples, effort=0.1)
    said = " ".join(str(each.message) for each in caught)
    assert all(why in said for why in ("a copy", "no width", "far smaller", "outside"))
    assert sum(each.trained_on for each in detector.training.figures) == sum(
        len(s.labels) for s in SEEN[:12]
    )


def arrows(seed):
    """A flag that points left and one that points right: each is the other's mirror image."""
    rng = np.random.default_rng(seed)
    pixels, boxes = rng.integers(100, 140, (90, 180), np.uint8), []
    flag = np.full((36, 36), 120, np.uint8)
    flag[:, :7], flag[:14] = 240, 20
    flag[:14, 24:] = 240
    for side, column in zip((1, -1), rng.permutation(2), strict=True):
        x, y = column * 90 + rng.integers(50), rng.integers(50)
        pixels[y : y + 36, x : x + 36] = flag[:, ::side]
        boxes.append([x, y, x + 36, y + 36])
    return Sample(pixels, Detections(boxes, class_id=[0, 1], class_name=["left", "right"]))


@pytest.mark.parametrize("classes", [None, ["left"]])
def test_mirror_images_stay_apart(classes):
    detector = eyespot.train(
        [arrows(seed) for seed in range(16)], method="channels", classes=classes, effort=0.4
    )
    for sample in map(arrows, range(20, 25)):
        assert all_found(detector.detect(sample.image), sample.labels[: len(detector.class_names)])


def test_the_verifier_trains_and_runs_in_bytes():
    pytest.importorskip("torch")
    detector = eyespot.train(SEEN[:12], classes=["daisy"], verify=True, effort=0.1)
    assert detector.refiners[-1].kind == "verifier"
    assert eyespot.evaluate(detector, UNSEEN).ap50 > 0.9


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"classes": ["rose"]}, "toadstool, daisy"),
        ({"method": "deep"}, "channels"),
        ({"depth": 3}, "effort"),
        ({"effort": "lots"}, "effort"),
        ({"mine_from": "empty"}, "negatives"),
    ],
)
def test_a_wrong_option_says_what_would_work(options, words):
    with pytest.raises(eyespot.EyespotError, match=words):
        eyespot.train(SEEN, **options)


def test_a_version_1_file_gives_what_it_always_gave():
    saved = np.load(SAVED / "channels.npz")
    found = eyespot.load(SAVED / "channels.safetensors").detect(saved["image"])
    assert found.xyxy == pytest.approx(saved["xyxy"], abs=0.01)
    assert found.confidence == pytest.approx(saved["confidence"], abs=1e-4)
    assert found.class_id.tolist() == saved["class_id"].tolist()


@pytest.mark.parametrize("upright", [False, True])
def test_a_turned_search_of_a_strip_scans_no_square_of_its_length(detector, monkeypatch, upright):
    scenes = [make_scene(seed, size=(240, 90), classes=2) for seed in range(60, 72)]
    strip = np.hstack([scene.image for scene in scenes])
    truth = np.vstack([s.labels.xyxy + [240 * n, 0] * 2 for n, s in enumerate(scenes)])
    if upright:
        strip, truth = np.rot90(strip, -1), truth[:, [3, 0, 1, 2]] * [-1, 1, -1, 1] + [90, 0, 90, 0]
    searched, search = [], type(detector).search
    monkeypatch.setattr(
        type(detector), "search", lambda *own: searched.append(own[1].shape) or search(*own)
    )
    found = detector.detect(strip, angles=[5 + 90 * upright], min_size=12, max_size=40)
    assert np.max(searched) < 10 * 90
    hits = (iou(found.xyxy, truth) > 0.4).sum(0)
    assert hits.max() == 1 and hits.mean() > 0.5
