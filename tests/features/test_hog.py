import numpy as np
import pytest
from scipy.ndimage import uniform_filter

import eyespot
from eyespot import InputError
from eyespot.features.hog import Hog
from eyespot.methods.motion.motion_map import motion_map
from eyespot.methods.wavelets.features import Wavelets
from eyespot.methods.window.descriptors import Descriptor
from eyespot.ops.lab import to_lab
from eyespot.ops.octaves import halve

pytestmark = pytest.mark.kernels


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("shape", [(128, 64, 3), (128, 64)])
def test_the_descriptor_is_that_of_opencv(shape):
    cv2, crops = pytest.importorskip("cv2"), noise(40, *shape)
    expected = [cv2.HOGDescriptor().compute(crop) for crop in crops]
    assert expected[0].shape == (3780,)
    np.testing.assert_allclose(eyespot.hog_descriptors(crops, bgr=True), expected, atol=0.01)
    np.testing.assert_allclose(eyespot.hog_descriptor(crops[7], bgr=True), expected[7], atol=0.01)


@pytest.mark.parametrize("colour", [{"colour": False}, {}, {"space": "lab"}])
@pytest.mark.parametrize("gamma", ["none", "sqrt", "log"])
@pytest.mark.parametrize("norm", ["l2", "l2-hys"])
def test_every_variant_sees_an_edge_in_blocks_of_unit_length(colour, gamma, norm):
    edge = np.zeros((16, 16, 3), np.uint8)
    edge[8:] = 200
    options = {**colour, "gamma": gamma, "norm": norm}
    values, twin = eyespot.hog_descriptors([edge, edge[..., 0]], **options).reshape(2, 4, 9)
    assert np.linalg.norm(values) == pytest.approx(1, abs=0.01)
    assert values[:, 4].min() > 0.45
    np.testing.assert_allclose(twin, values, atol=1e-6)


def test_hysteresis_evens_out_the_strongest_values():
    picture = noise(16, 16) // 16 + 200 * (np.arange(16) > 7).astype(np.uint8)
    plain, clipped = (eyespot.hog_descriptor(picture, norm=norm) for norm in ("l2", "l2-hys"))
    assert np.median(clipped) > 1.3 * np.median(plain)


def test_a_window_of_the_map_is_the_descriptor_of_its_pixels():
    picture = noise(80, 96)
    blocks = Hog().compute(picture[None])[:, 2:7, 3:7]
    expected = eyespot.hog_descriptor(picture[4:68, 12:68]).reshape(6, 7, 36)[1:-1, 1:-1]
    np.testing.assert_allclose(blocks.T, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        ([noise(15, 40)], {}, "40x15.*16x16"),
        ([noise(16, 16), noise(16, 24)], {}, "Picture 1 is 24x16"),
        ([noise(16, 16)], {"colour": "grey"}, "true or false"),
        ([noise(16, 16)], {"gamma": "cube"}, "sqrt"),
        ([noise(16, 16)], {"cell_size": 0}, "from 2 to 64"),
        (noise(32, 32, 3), {}, "hog_descriptor"),
    ],
)
def test_bad_calls_name_their_cause(images, options, message):
    with pytest.raises(InputError, match=message):
        eyespot.hog_descriptors(images, **options)


@pytest.mark.parametrize("width", [1, 15, 1000])
def test_lab(width):
    rgb2lab, pixels = pytest.importorskip("skimage.color").rgb2lab, noise(3, 1, width)
    expected = rgb2lab(pixels.transpose(1, 2, 0)) * (2.55, 1, 1) + (0, 128, 128)
    np.testing.assert_allclose(to_lab(pixels).transpose(1, 2, 0), expected, atol=0.6)


@pytest.mark.parametrize("shape", [(1, 8, 8), (3, 50, 131)])
def test_wavelets_agree_with_their_definition(shape):
    planes = noise(*shape)
    found = Wavelets().compute(planes)
    means = np.pad(halve(halve(planes)).astype(float), ((0, 0), (20, 20), (20, 20)), "edge")
    rows, columns = found.shape[1:]
    for channel, half, phase in ((0, 1, 0), (9, 1, 1), (12, 2, 0), (24, 4, 1)):
        squares = uniform_filter(means, (1, half, half), origin=(0, -(half // 2), -(half // 2)))
        a, b, c, d = (
            np.roll(squares, (half * y, half * x), (1, 2)) for y in (1, 0) for x in (1, 0)
        )
        strengths = abs(np.array([a + c - b - d, a + b - c - d, a + d - b - c])).max(1)
        expected = np.sqrt(0.1 * strengths / (uniform_filter(strengths.sum(0) / 2, 8) + 4))
        expected = expected[:, 20 + phase :: 2, 20 + phase :: 2][:, :rows, :columns]
        np.testing.assert_allclose(found[channel : channel + 3], expected, atol=1e-4)


@pytest.mark.parametrize("size", [(1, 1), (3, 130), (40, 127), (33, 64)])
def test_a_still_scene_has_no_motion(size):
    cells = motion_map(np.tile(noise(3, *size), (2, 1, 1)))[:, : (size[1] + 1) // 2]
    assert len(cells) == (size[0] + 1) // 2
    assert (cells[..., [0, 1, 2, *range(9, 16)]] == 128).all()


@pytest.mark.parametrize(("dx", "dy", "channel"), [(-1, 0, 3), (1, 0, 4), (0, -1, 5), (0, 1, 6)])
def test_the_shift_that_follows_the_motion_explains_it(dx, dy, channel):
    before = noise(1, 60, 150) // 3
    now = np.roll(before, (dy, dx), (1, 2))
    cells = motion_map(np.concatenate([now, before]))[4:26, 4:70].mean((0, 1)) - 128
    difference = abs(now.astype(int) - before).mean()
    np.testing.assert_allclose(cells[[0, 1, 2, channel]], difference, atol=1)
    assert abs(np.delete(cells[3:7], channel - 3)).max() < 1.5


@pytest.mark.parametrize(("name", "bits"), [("grey-histogram", [5]), ("colour-histogram", [2] * 3)])
def test_histograms(name, bits):
    windows = noise(5, len(bits), 7, 9)
    edges = [np.linspace(0, 256, 2**each + 1) for each in bits]
    counts = [np.histogramdd(each.reshape(len(bits), -1).T, edges)[0].ravel() for each in windows]
    np.testing.assert_allclose(Descriptor(name).vectors(windows) ** 2 * 63, counts, atol=1e-4)
