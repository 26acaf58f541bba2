import pickle

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from eyespot import InputError, ModelError, read_dataset
from eyespot.opencv.hog import HOGDescriptor
from eyespot.ops.boxes import centres

cv2 = pytest.importorskip("cv2")

SETTINGS = [
    (),
    ((48, 96), (16, 16), (8, 8), (8, 8), 9),
    ((20, 20), (10, 10), (5, 5), (10, 10), 9, 1, -1, 0, 0.2, True, 64, True),
    ((36, 24), (18, 12), (6, 4), (6, 4), 12, 1, 5.0),
    ((32, 32), (32, 32), (16, 16), (16, 8), 4),
]


def picture(width, height, colour=True, seed=0):
    noise = np.random.default_rng(seed).normal(size=(height, width, 3))
    pixels = (128 + 300 * gaussian_filter(noise, (2, 2, 0))).clip(0, 255).astype(np.uint8)
    return pixels if colour else pixels[..., 0]


def twins(settings=()):
    pair = HOGDescriptor(*settings), cv2.HOGDescriptor(*settings)
    weights = np.random.default_rng(1).normal(0, 0.05, pair[0].getDescriptorSize() + 1)
    for hog in pair:
        hog.setSVMDetector(np.float32(weights - weights.mean()))
    return pair


@pytest.mark.kernels
@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("colour", [True, False])
@pytest.mark.parametrize("stride", [(0, 0), (4, 4), (16, 8), (6, 10), (33, 35)])
def test_descriptors_and_scores_are_those_of_opencv(settings, colour, stride):
    (ours, theirs), image = twins(settings), picture(103, 150, colour)
    for padding in ((0, 0), (7, 16) if settings in SETTINGS[:2] else (0, -3)):
        expected = theirs.compute(image, stride, padding)
        np.testing.assert_allclose(ours.compute(image, stride, padding), expected, atol=0.01)
        found, expected = (hog.detect(image, -99, stride, padding) for hog in (ours, theirs))
        np.testing.assert_array_equal(found[0], expected[0], strict=True)
        np.testing.assert_allclose(found[1], expected[1], atol=0.03, strict=True)


def test_locations_outside_give_zeros_or_nothing():
    (ours, theirs), image = twins(), picture(90, 140)
    arguments = (8, 8), (8, 8), [(3, 5), (-8, -8), (35, 0), (0, -9)]
    expected = theirs.compute(image, *arguments)
    np.testing.assert_allclose(ours.compute(image, *arguments), expected, atol=0.01)
    found, expected = (hog.detect(image, -99, *arguments) for hog in (ours, theirs))
    assert found[0].tolist() == expected[0].tolist() == [[3, 5], [-8, -8]]
    np.testing.assert_allclose(found[1], expected[1], atol=0.03)


@pytest.mark.parametrize(
    "arguments",
    [(-99, (8, 8), (16, 16), 1.1, 0), (-99, (32, 32), (0, 0), 1.05, 1), (-99, (4, 4), (8, 8), 1)],
)
def test_boxes_over_scales_are_those_of_opencv(arguments):
    cv2.setNumThreads(1)
    found, expected = (hog.detectMultiScale(picture(200, 220), *arguments) for hog in twins())
    np.testing.assert_array_equal(found[0], expected[0], strict=True)
    np.testing.assert_allclose(found[1], expected[1], atol=0.03)


@pytest.mark.kernels
def test_mean_shift_finds_the_modes_that_opencv_does():
    cv2.setNumThreads(1)
    image, pair = picture(260, 300), twins()
    scores = np.sort(pair[1].detectMultiScale(image, -99, groupThreshold=0)[1])[-80:-40]
    gap = np.diff(scores).argmax()
    arguments = scores[gap : gap + 2].mean(), (8, 8), (0, 0), 1.05, 0.01, True
    found, expected = (hog.detectMultiScale(image, *arguments) for hog in pair)
    assert len(expected[0]) > 3
    np.testing.assert_allclose(found[0], expected[0], atol=1)
    np.testing.assert_allclose(found[1], expected[1], rtol=0.02)


def test_a_large_picture_is_scanned_in_bands_without_seams():
    (ours, theirs), image = twins(SETTINGS[1]), np.tile(picture(300, 200, False), (6, 8))
    found, expected = (hog.detect(image, -99, (4, 8))[1] for hog in (ours, theirs))
    np.testing.assert_allclose(found, expected, atol=0.03)


def test_a_window_larger_than_the_picture():
    ours, _ = twins()
    for size in ((1, 1), (63, 300), (300, 127)):
        assert ours.detect(picture(*size), -99) == ((), ())
        assert ours.detectMultiScale(picture(*size), -99) == ((), ())
    with pytest.raises(InputError, match=r"64x128.*50x60"):
        ours.compute(picture(50, 60))


@pytest.mark.parametrize("suffix", [".xml", ".yml", ".json", ".txt"])
def test_files_go_both_ways(tmp_path, suffix):
    ours, theirs = twins(SETTINGS[2])
    ours.save(tmp_path / f"1 ours{suffix}")
    theirs.save(str(tmp_path / f"theirs{suffix}"), "named")
    read = [
        cv2.HOGDescriptor(str(tmp_path / f"1 ours{suffix}")),
        HOGDescriptor(tmp_path / f"1 ours{suffix}"),
        HOGDescriptor(),
        pickle.loads(pickle.dumps(ours)),
    ]
    assert read[2].load(tmp_path / f"theirs{suffix}", "named")
    for hog in read:
        assert (hog.winSize, hog.signedGradient, hog.getWinSigma()) == ((20, 20), True, 2.5)
        np.testing.assert_array_equal(hog.svmDetector, theirs.svmDetector)


@pytest.mark.parametrize("suffix", [".xml", ".yml"])
def test_a_file_saved_by_windows_is_the_same(tmp_path, suffix):
    ours, path = twins(SETTINGS[2])[0], tmp_path / f"hog{suffix}"
    ours.save(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    np.testing.assert_array_equal(HOGDescriptor(path).svmDetector, ours.svmDetector)


@pytest.mark.kernels
@pytest.mark.parametrize("suffix", [".xml", ".yml", ".json"])
def test_a_damaged_file_is_refused_or_runs(tmp_path, suffix):
    path, random = tmp_path / f"hog{suffix}", np.random.default_rng(0)
    twins(((8, 8), (8, 8), (4, 4), (4, 4), 2))[0].save(path)
    whole, refused = path.read_bytes(), 0
    for _ in range(150):
        at, word = (
            random.integers(len(whole)),
            [b"", b"0", b"-", b"9", b"e99", b"[", b"nan", b"\xff"],
        )
        path.write_bytes(whole[:at] + word[random.integers(8)] + whole[at + random.integers(3) :])
        try:
            HOGDescriptor(path).detectMultiScale(picture(30, 30))
        except ModelError:
            refused += 1
    assert 30 < refused < 150


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda hog: hog.setSVMDetector(np.ones(5)), "3780"),
        (lambda hog: hog.compute(np.ones((128, 64), np.float32)), "8-bit"),
        (lambda hog: hog.compute(None), "8-bit"),
        (lambda hog: hog.compute(np.ones((3000, 3000), np.uint8), (1, 1)), "limit"),
        (lambda hog: hog.detect(picture(64, 128), 0, (0, 8)), "winStride"),
        (lambda _: HOGDescriptor((64, 128), (16, 16), (7, 8), (8, 8), 9), "blockStride"),
    ],
)
def test_bad_calls_name_their_cause(call, message):
    with pytest.raises(InputError, match=message):
        call(HOGDescriptor())


def test_keywords_and_a_missing_file():
    sizes = {"_winSize": (16, 16), "_blockSize": (8, 8), "_blockStride": (8, 8)}
    hog = HOGDescriptor(**sizes, _cellSize=(4, 4), _nbins=9)
    assert (hog.getDescriptorSize(), hog.gammaCorrection, hog.svmDetector) == (144, False, ())
    assert not hog.load("no such file.xml")


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ((), HOGDescriptor.getDefaultPeopleDetector),
        (SETTINGS[1], HOGDescriptor.getDaimlerPeopleDetector),
    ],
)
def test_the_built_in_weights_find_people_at_the_default_settings(data, settings, weights):
    hog, found, wanted = HOGDescriptor(*settings), 0, 0
    hog.setSVMDetector(weights())
    for sample in read_dataset(data / "inria-person" / "test.json")[::24]:
        boxes = np.reshape(
            hog.detectMultiScale(sample.image[..., ::-1], padding=(16, 16))[0], (-1, 4)
        )
        apart = abs(centres(sample.labels.xyxy)[:, None] - boxes[:, :2] - boxes[:, 2:] / 2).max(2)
        found += (apart.min(1, initial=1e9) < sample.labels.size / 3).sum()
        wanted += len(sample.labels)
    assert found > 0.6 * wanted
