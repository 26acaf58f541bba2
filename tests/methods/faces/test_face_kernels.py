import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates

from eyespot.methods.faces.crop import MIDDLE, crop_of, cut
from eyespot.methods.faces.descent import MEAN, read_shape
from eyespot.methods.faces.description import IDENTITY
from eyespot.methods.faces.landmarks import built_in_landmarks
from eyespot.methods.faces.patches import MIRRORED, describe_patches, mipmap
from eyespot.methods.faces.space import FaceSpace
from eyespot.ops.products import dot_rows
from eyespot.ops.resize import resize

pytestmark = pytest.mark.kernels
random = np.random.default_rng(0)


def plain_patch(grey, centre, step):
    for _ in range(int(abs(step) > 1.5) + int(abs(step) > 3)):
        grey, centre, step = resize(grey, len(grey) // 2, len(grey) // 2), centre / 2, step / 2
    line = np.arange(18) - 8.5
    places = centre + step * (line + 1j * line[:, None]) - (0.5 + 0.5j)
    samples = map_coordinates(grey / 1, [places.imag, places.real], order=1, mode="nearest")
    slope = samples[1:-1, 2:] - samples[1:-1, :-2] + 1j * (samples[2:, 1:-1] - samples[:-2, 1:-1])
    apart = abs((np.angle(slope) * 4 / np.pi - np.arange(8)[:, None, None] + 4) % 8 - 4)
    blocks = ((1 - apart).clip(0) * abs(slope)).reshape(8, 8, 2, 8, 2).sum((2, 4))
    tent = np.array([np.roll([1, 3, 3, 1, 0, 0, 0, 0, 0, 0], 2 * cell) for cell in range(4)])
    cells = tent @ np.pad(blocks, ((0, 0), (1, 1), (1, 1)), "edge") @ tent.T
    return np.sqrt(cells / (16 * (abs(slope).sum() + 200))).ravel()


@pytest.mark.parametrize("side", [8, 20, 112])
def test_patches_at_any_place_size_and_angle(side):
    grey = gaussian_filter(random.integers(0, 256, (side, side), np.uint8), 1)
    centres = random.uniform(-0.2, 1.2, (32, 2)) @ [side, side * 1j]
    steps = random.uniform(0.4, 5, 32) * np.exp(1j * random.uniform(0, 7, 32))
    wanted = np.array([plain_patch(grey, *pair) for pair in zip(centres, steps, strict=True)])
    np.testing.assert_allclose(describe_patches(mipmap(grey), centres, steps).T, wanted, atol=0.012)


def test_wild_places_read_nothing_outside():
    picture = mipmap(np.full((8, 8), 7, np.uint8))
    wild = np.resize([np.nan, np.inf, -1e30, 1e30j], 16)
    assert not describe_patches(picture, wild, wild[::-1]).any()


def test_a_mirrored_patch_has_its_values_in_another_order():
    grey = gaussian_filter(random.integers(0, 256, (40, 40), np.uint8), 1)
    centres, steps = random.uniform(10, 30, (16, 2)) @ [1, 1j], np.linspace(0.5, 3.5, 16)
    plain = describe_patches(mipmap(grey), centres, steps)
    mirrored = describe_patches(mipmap(grey[:, ::-1]), 40 - centres.conj(), steps)
    np.testing.assert_allclose(mirrored, plain[MIRRORED], atol=0.005)


def test_descent_reads_at_its_guess_and_follows_its_maps():
    grey = gaussian_filter(random.integers(0, 256, (112, 112), np.uint8), 2)
    model, view, points = built_in_landmarks(), crop_of(grey, MIDDLE, 56), MEAN
    for steps, weights, offsets in zip(model.steps, model.weights, model.offsets, strict=True):
        features, pose, turn = read_shape(view.levels, points, steps)
        assert pose == pytest.approx(np.polyfit(MEAN, points, 1)[0])
        yaw = ((points[2] - points[[0, 1, 3, 4]].mean()) / pose).real
        assert turn == np.digitize(yaw, [-2.2, 2.2])
        centres = np.r_[points, points, points, points.mean()]
        wanted = describe_patches(view.levels, centres, pose * steps).ravel()
        np.testing.assert_allclose(features, wanted, atol=1e-3)
        points = points + (weights[turn] @ features + offsets[turn]).view("F") * pose
    np.testing.assert_allclose(model.fit(view)[0], points, atol=0.01)


@pytest.mark.parametrize("count", [0, 16, 48])
def test_damping(count):
    mean, descriptor = random.random((2, IDENTITY.length), np.float32)
    directions = random.integers(-127, 128, (count, IDENTITY.length), np.int8)
    damping = random.random(count, np.float32)
    units = directions / np.linalg.norm(directions / 1, axis=1, keepdims=True)
    left = descriptor - mean - (units @ (descriptor - mean) * damping) @ units
    found = FaceSpace(mean, directions, damping).damp(descriptor)
    np.testing.assert_allclose(found * abs(found) * abs(left).sum(), left, atol=1e-4)


def test_dot_rows():
    matrix, vector = random.random((3, 192), np.float32), random.random(192, np.float32)
    np.testing.assert_allclose(dot_rows(matrix, vector), matrix @ vector, rtol=1e-5)


@pytest.mark.parametrize("step", [0.5, 1.9, 3j, 9 - 2j])
def test_a_cut_shows_the_right_place_at_any_size(step):
    spot, line = (
        np.hypot(*(np.indices((700, 1000)) + 0.5 - [[[352]], [[499]]])),
        np.arange(32) - 15.5,
    )
    picture = (250 * np.exp(-((spot / abs(step) / 4) ** 2))).astype(np.uint8)
    places = 501.3 + 350j + step * (line + 1j * line[:, None])
    seen = np.average(places, weights=cut(picture, 501.3 + 350j, complex(step), 32, 32))
    assert abs(seen - (499 + 352j)) < 0.15
    assert (cut(picture, -5000 + 9000j, complex(step), 32, 32) == 0).all()
