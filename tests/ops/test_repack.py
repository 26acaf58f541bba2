import numpy as np
import pytest

from eyespot.ops.repack import packed_rgb, padded_rgb


@pytest.mark.kernels
@pytest.mark.parametrize("channels", [3, 4])
def test_repacking_equals_slicing(channels):
    random = np.random.default_rng(0)
    for shape in [*((1, width) for width in range(1, 50)), (3, 63), (65, 2), (67, 130)]:
        pixels = random.integers(0, 256, (*shape, channels), np.uint8)
        assert np.array_equal(packed_rgb(pixels, bgr=True), pixels[..., 2::-1])
        assert np.array_equal(packed_rgb(pixels), pixels[..., :3])
        assert np.array_equal(padded_rgb(pixels[..., :3])[..., :3], pixels[..., :3])
        assert np.array_equal(packed_rgb(pixels[..., :1]), pixels[..., [0, 0, 0]])
