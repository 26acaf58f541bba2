import numpy as np
import pytest

from eyespot.ops.photometric import add_grain, retouch, tone_curves


@pytest.mark.kernels
@pytest.mark.parametrize("width", [1, 31, 64, 70, 200])
@pytest.mark.parametrize("mirror", [False, True])
def test_each_band_and_plane_follows_its_curve(width, mirror):
    planes = np.random.default_rng(0).integers(16, 240, size=(3, 4, width), dtype=np.uint8)
    gamma, gain = np.array([[0.8], [1.3]]), np.array([[0.7, 0.9, 1], [1, 0.8, 0.6]])
    exact = 255 * gain.T.repeat(2, 1)[..., None] * (planes / 255) ** gamma.repeat(2, 0)
    result = retouch(planes, tone_curves(gamma, gain), mirror=mirror)
    assert abs(result - (exact[..., ::-1] if mirror else exact)).max() < 1.5


def test_grain_touches_only_its_band():
    noisy = add_grain(np.full((2, 40, 30), 250, np.uint8), np.array([0, 9]), 0)
    assert (noisy[:, :20] == 250).all()
    assert (noisy[:, 20:].min(), noisy[:, 20:].max()) == (241, 255)
