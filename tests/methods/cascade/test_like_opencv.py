import pickle
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.cascade_cases import random_cascade, texture

import eyespot
from eyespot import opencv
from eyespot.methods.cascade import stock
from eyespot.methods.cascade.loading import open_cascade
from eyespot.methods.cascade.xml_writer import write_cascade_xml

cv2 = pytest.importorskip("cv2")
cv2.setNumThreads(1)
STOCK = sorted(Path(cv2.data.haarcascades).glob("*.xml"))
FACE = cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml"


@pytest.fixture(scope="module")
def portrait():
    """BGR, with one face."""
    return np.ascontiguousarray(pytest.importorskip("skimage.data").astronaut()[:210, 90:390, ::-1])


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours.dtype == theirs.dtype and ours.tolist() == theirs.tolist()


def compare(path, picture, *settings):
    """Returns how many windows were accepted."""
    ours, theirs = opencv.CascadeClassifier(path), cv2.CascadeClassifier(str(path))
    assert ours.getOriginalWindowSize() == theirs.getOriginalWindowSize()
    factor, *limits = settings
    raw = theirs.detectMultiScale3(picture, factor, 0, 0, *limits, outputRejectLevels=True)
    assert_same(
        ours.detectMultiScale3(picture, factor, 0, 0, *limits, outputRejectLevels=True), raw
    )
    assert_same(*(c.detectMultiScale2(picture, factor, 2, 0, *limits) for c in (ours, theirs)))
    return len(raw[0])


def compare_whole_and_cut(path, portrait, tmp_path):
    compare(path, portrait, 1.25)
    write_cascade_xml(open_cascade(path).first_stages(3), tmp_path / "cut.xml")
    assert compare(tmp_path / "cut.xml", portrait[20:151, 30:187], 1.3) > 0


@pytest.mark.parametrize("path", STOCK, ids=lambda path: path.stem)
def test_stock_cascades_give_opencvs_boxes(path, portrait, tmp_path):
    compare_whole_and_cut(path, portrait, tmp_path)


def test_published_cascades_give_opencvs_boxes(data, portrait, tmp_path):
    paths = [path for path in (data / "cascades").glob("*/*.xml") if "hogcascade" not in path.name]
    assert len(paths) == 20
    for path in paths:
        compare_whole_and_cut(path, portrait, tmp_path)


@pytest.mark.parametrize("seed", range(12))
def test_generated_cascades_and_settings_give_opencvs_boxes(seed, tmp_path):
    rng = np.random.default_rng(seed)
    window = tuple(rng.integers(8, 70, 2).tolist()) if seed else (270, 265)
    cascade = random_cascade(
        ["haar", "lbp"][seed % 3 == 2], window, nodes=1 + seed % 4, stages=3, seed=seed
    )
    write_cascade_xml(cascade, tmp_path / "made.xml")
    hits = compare(tmp_path / "made.xml", texture(window[0] + 90, window[1] + 60), 1.2)
    for _ in range(5):
        picture = texture(*(window + rng.integers(-2, 70, 2)), seed)
        limits = [tuple((rng.integers(0, 130, 2) * rng.integers(2)).tolist()) for _ in range(2)]
        hits += compare(tmp_path / "made.xml", picture, rng.uniform(1.05, 2.2), *limits)
    assert hits > 0


def test_calls_as_programs_make_them(portrait):
    class Subclass(opencv.CascadeClassifier):
        pass

    ours, theirs = Subclass(filename=Path(FACE)), cv2.CascadeClassifier(FACE)
    grey, blank = cv2.cvtColor(portrait, cv2.COLOR_BGR2GRAY), np.zeros((50, 50), np.uint8)
    for call in (
        lambda c: c.detectMultiScale(grey, 1.1, 3, 0, (40, 40)),
        lambda c: c.detectMultiScale(grey[::-1][::-1, 20:], flags=opencv.CASCADE_SCALE_IMAGE),
        lambda c: c.detectMultiScale(cv2.cvtColor(portrait, cv2.COLOR_BGR2BGRA), 1.3, None, None),
        lambda c: c.detectMultiScale(cv2.UMat(grey), 1.3, minSize=np.array([30, 30])),
        lambda c: c.detectMultiScale3(portrait, 1.2, outputRejectLevels=True),
        lambda c: c.detectMultiScale3(blank, outputRejectLevels=True),
        lambda c: c.detectMultiScale2(blank),
        lambda c: c.detectMultiScale(None),
        lambda c: c.detectMultiScale(grey, maxSize=(-1, -1)),
    ):
        assert_same(call(ours), call(theirs))
    for boxes in ([], [[1, 2, 30, 40]], [[1, 2, 30, 40], [2, 2, 31, 40]]):
        assert_same(opencv.groupRectangles(boxes, 1), cv2.groupRectangles(boxes, 1))
    assert (ours.getFeatureType(), ours.isOldFormatCascade(), ours.empty()) == (0, False, False)
    with pytest.warns(eyespot.EyespotWarning, match="no file"):
        assert ours.load("elsewhere/haarcascade_eye.xml") is False
    assert ours.empty() and opencv.CascadeClassifier().empty()
    with pytest.raises(eyespot.ModelError, match="No cascade is loaded"):
        ours.detectMultiScale(grey)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((30, 30)),), "8-bit"),
        ((np.zeros((30, 30, 2), np.uint8),), "8-bit"),
        ((np.zeros((30, 30), np.uint8), 1), "above 1"),
        ((np.zeros((30, 30), np.uint8), 1 + 1e-12), "levels"),
        ((np.zeros((30, 30), np.uint8), 1.1, 3, 0, (1.5, 2)), "minSize"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(eyespot.InputError, match=message):
        opencv.CascadeClassifier(FACE).detectMultiScale(*arguments)


def test_the_detector_gives_the_default_boxes_ranked_by_votes(portrait):
    pair = np.concatenate([portrait, cv2.GaussianBlur(portrait, (0, 0), 4)[:, ::-1]], 1)
    detector = eyespot.load("haarcascade_frontalface_alt2")
    boxes, votes = cv2.CascadeClassifier(FACE).detectMultiScale2(pair)
    found = detector.detect(pair, bgr=True)
    assert len(found) == len(set(votes)) == 2 and found.class_name[0] == "frontalface_alt2"
    assert (
        found.xyxy.tolist()
        == np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]][np.argsort(-votes)].tolist()
    )
    with ThreadPoolExecutor(8) as pool:
        twins = [detector, pickle.loads(pickle.dumps(detector))] * 8
        assert all(each == found for each in pool.map(lambda d: d.detect(pair, bgr=True), twins))


def test_the_detector_takes_sizes_angles_and_regions(portrait):
    detector, picture = eyespot.load(FACE), np.ascontiguousarray(portrait[..., ::-1])
    (face,) = detector.detect(picture)
    assert not len(detector.detect(picture, min_size=900, min_confidence=0))
    assert not len(detector.detect(picture, max_size=40))
    small = cv2.resize(picture, None, fx=1 / 7, fy=1 / 7, interpolation=cv2.INTER_AREA)
    assert np.allclose(detector.detect(small, min_size=10).xyxy * 7, face.xyxy, atol=12)
    assert np.allclose(detector.detect(picture, region=(60, 30, 230, 200)).xyxy, face.xyxy, atol=10)
    (turned,) = detector.detect(np.rot90(picture, -1), angles=[0, 90])
    assert turned.angle[0] == 90 and np.allclose(turned.xyxy[0, 1::2], face.xyxy[0, ::2], atol=3)


@pytest.mark.parametrize("on_this_machine", [True, False])
def test_install_completes_a_cv2_without_detectors(
    on_this_machine, portrait, monkeypatch, own_cache
):
    bare = types.ModuleType("cv2")
    bare.data = types.SimpleNamespace(haarcascades="empty/")
    bare.groupRectangles = own = object()
    monkeypatch.setitem(sys.modules, "cv2", bare)
    monkeypatch.setattr(stock, "installed_folders", lambda: [Path(FACE).parent] * on_this_machine)
    monkeypatch.setattr(stock, "fetch", lambda name: Path(FACE).with_name(name))
    opencv.install()
    classifier = bare.CascadeClassifier(bare.data.haarcascades + Path(FACE).name)
    assert len(classifier.detectMultiScale(portrait, flags=bare.CASCADE_SCALE_IMAGE)) == 1
    assert bare.HOGDescriptor is opencv.HOGDescriptor and bare.groupRectangles is own
    opencv.install(replace=True)
    assert bare.groupRectangles is opencv.groupRectangles
