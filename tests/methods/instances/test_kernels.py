import numpy as np
import pytest
from support.things import texture

from eyespot.features.codes import UNIT, decode, encode
from eyespot.features.sift import LENGTH, sift
from eyespot.learn.vocabulary import Vocabulary
from eyespot.methods.instances.transforms import project, ransac
from eyespot.ops.blur import gaussian_blur

pytestmark = pytest.mark.kernels

GREY = texture(0, 129, 161)[..., 1].copy()
MATRICES = {
    "similarity": [[0.8, -0.6, 30], [0.6, 0.8, -7], [0, 0, 1]],
    "affine": [[1.2, 0.3, 30], [-0.1, 0.7, -7], [0, 0, 1]],
    "homography": [[1.2, 0.3, 30], [-0.1, 0.7, -7], [1e-3, -5e-4, 1]],
}


@pytest.mark.parametrize("shape", [(1, 1), (3, 15), (20, 64), (9, 65), (40, 130)])
@pytest.mark.parametrize("sigma", [0.6, 2.0, 7.0])
def test_blur_agrees_with_a_plain_convolution(shape, sigma):
    plane = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    radius = int(np.ceil(3 * sigma))
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    wanted = np.pad(plane, radius, "edge").astype(float)
    for axis in (0, 1):
        wanted = np.apply_along_axis(np.convolve, axis, wanted, bell / bell.sum(), "valid")
    assert abs(gaussian_blur(plane, sigma) - wanted).max() < 0.7


@pytest.mark.parametrize("sigma", [2.5, 4.0, 9.0])
def test_a_blob_is_found_at_its_place_and_size(sigma):
    y, x = np.indices((120, 130)) + 0.5
    spot = 40 + 180 * np.exp(-((x - 61.3) ** 2 + (y - 57.8) ** 2) / (2 * sigma**2))
    keypoints = sift(spot.round().astype(np.uint8)).keypoints
    nearest = keypoints[np.hypot(keypoints[:, 0] - 61.3, keypoints[:, 1] - 57.8).argmin()]
    assert nearest[:2] == pytest.approx([61.3, 57.8], abs=0.15)
    # A difference of Gaussians is named after the finer of the two.
    assert nearest[2] * 2 ** (1 / 6) == pytest.approx(sigma, rel=0.05)


def test_features_turn_with_the_picture():
    upright, turned = sift(GREY), sift(np.rot90(GREY, -1).copy())
    gaps = upright.descriptors[:, None].astype(int) - turned.descriptors
    partners = turned.keypoints[np.square(gaps).sum(2).argmin(1)]
    x, y, _, angle = upright.keypoints.T
    placed = np.hypot(partners[:, 0] - (len(GREY) - y), partners[:, 1] - x) < 0.7
    assert len(placed) > 100 and placed.mean() > 0.85
    assert np.median(np.cos(partners[:, 3] - angle - np.pi / 2)) > 0.999
    assert np.linalg.norm(upright.descriptors, axis=1) == pytest.approx(LENGTH, rel=0.02)


@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (6, 6), (31, 33), (64, 17)])
def test_small_pictures_give_keypoints_within_them(shape):
    keypoints, descriptors = sift(np.random.default_rng(1).integers(0, 256, shape, np.uint8))
    assert descriptors.shape == (len(keypoints), 128)
    assert ((keypoints[:, :2] > 0) & (keypoints[:, :2] < shape[::-1])).all()


def test_codes_keep_the_distances_of_descriptors():
    descriptors = sift(GREY).descriptors
    codes = encode(descriptors)
    wanted = np.linalg.norm(np.diff(descriptors.astype(float), axis=0), axis=1) / LENGTH
    kept = np.linalg.norm(np.diff(codes.astype(float), axis=0), axis=1) / UNIT
    assert (kept < wanted + 0.02).all() and np.median(kept / wanted) > 0.9
    assert np.median(abs(encode(decode(codes)).astype(int) - codes)) <= 1


@pytest.mark.parametrize("size", [1, 5, 48, 150])
def test_nearest_words_are_those_of_a_full_search(size):
    vectors = np.random.default_rng(0).integers(0, 256, (900, 64), np.uint8)
    vocabulary = Vocabulary.learn(vectors, size)
    words = vocabulary.nearest(vectors[:50], 3, branches=4)
    distances = np.square(vectors[:50, None].astype(int) - vocabulary.words).sum(2)
    found = np.take_along_axis(distances, words[:, :size], 1)
    assert abs(found - np.sort(distances)[:, :3]).max() < 4
    assert (words[:, size:] == -1).all()


@pytest.mark.parametrize("model", MATRICES)
def test_transforms_are_recovered_among_outliers(model):
    random, matrix = np.random.default_rng(0), np.array(MATRICES[model])
    source = random.uniform(0, 300, (60, 2))
    target = project(matrix, source)
    target[:25] += random.uniform(20, 90, (25, 2))
    found, inliers = ransac(source, target, model, 2.0)
    assert inliers.tolist() == [False] * 25 + [True] * 35
    assert found / found[2, 2] == pytest.approx(matrix, abs=1e-6)


def test_points_in_a_line_give_no_affine_map():
    line = np.arange(10.0).repeat(2).reshape(-1, 2)
    assert ransac(line, line, "affine", 1.0)[0] is None
