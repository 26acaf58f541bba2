import numpy as np
from PIL import Image
from support.paint import write_blob_video

from eyespot import Sample
from eyespot.io.frames import FrameSample
from eyespot.training import picture_cache


def test_frames_beyond_the_memory_limit_are_decoded_once(tmp_path, monkeypatch):
    monkeypatch.setattr(picture_cache, "CACHE_BYTES", 100_000)
    write_blob_video(video := tmp_path / "ball.mp4")
    cache = picture_cache.PictureCache()
    first = [cache.read(FrameSample(video, frame), 1) for frame in range(5)]
    video.unlink()
    for frame in (4, 0, 2, 3):
        np.testing.assert_array_equal(cache.read(FrameSample(video, frame), 1), first[frame])


def test_a_reduced_picture_that_does_not_fit_is_decoded_once(tmp_path, monkeypatch):
    monkeypatch.setattr(picture_cache, "CACHE_BYTES", 0)
    path = tmp_path / "large.png"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 80, 3), np.uint8)).save(path)
    cache, sample = picture_cache.PictureCache(), Sample(path)
    first = cache.read(sample, 2)
    path.unlink()
    assert first.shape == (32, 40, 3) and np.array_equal(cache.read(sample, 2), first)
