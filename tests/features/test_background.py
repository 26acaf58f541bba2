import numpy as np
import pytest

from eyespot.errors import InputError
from eyespot.features.background import Background

pytestmark = pytest.mark.kernels
SCENE = np.random.default_rng(0).integers(60, 160, (48, 67, 3)).astype(np.uint8)


def frame(left, gain=1.0):
    picture = SCENE * gain + np.random.default_rng(left).normal(0, 3, SCENE.shape)
    picture[10:30, left : left + 12] = (250, 10, 10)
    return picture.clip(0, 255).astype(np.uint8)


def test_the_colour_is_the_median():
    frames = [frame(left) for left in range(0, 55, 5)]
    np.testing.assert_array_equal(Background.learn(frames).colour, np.median(frames, axis=0))


@pytest.mark.parametrize("gain", [1, 0.7, 1.3])
def test_an_object_is_cut_out_whatever_the_exposure(gain):
    mask = Background.learn(frame(n % 55) for n in range(150)).foreground(frame(55, gain))
    truth = np.zeros(SCENE.shape[:2], bool)
    truth[10:30, 55:] = True
    truth[[10, 29], 55] = False
    np.testing.assert_array_equal(mask, truth)


def test_a_silhouette_is_one_solid_piece():
    picture = frame(20)
    picture[15:22, 23:29] = SCENE[15:22, 23:29]
    picture[40:45, 2:7] = 255
    background = Background.learn([SCENE])
    assert background.silhouette(picture).sum() == 20 * 12 - 4
    assert not background.silhouette(SCENE).any()


def test_sizes_must_agree():
    with pytest.raises(InputError, match="67x20, but the background is 67x48"):
        Background.learn([SCENE]).foreground(SCENE[:20])
    with pytest.raises(InputError, match="at least one"):
        Background.learn([])
