import threading

import av
import numpy as np
import pytest
from support.spots import film, moving

from eyespot import InputError, read_video
from eyespot.io.cameras import freshest
from eyespot.io.sources import is_live, public_name
from eyespot.io.video import Video, read_frames
from eyespot.output.video import VideoWriter


def differs(first, second):
    return np.abs(first.astype(int) - second).mean()


def sound_of(path):
    with av.open(str(path)) as container:
        return [(f.time, f.samples / f.sample_rate) for f in container.decode(audio=0)]


@pytest.mark.parametrize("turn", [0, 90, 180, -90])
def test_frames_are_upright(tmp_path, turn):
    images = moving(3)
    path = film(tmp_path / "a.mp4", images, turn=turn)
    for read, image in zip(read_video(path), images, strict=True):
        assert differs(read, np.rot90(image, turn // 90)) < 3


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts", "h264"])
def test_index_and_time_count_from_zero(tmp_path, suffix):
    frames = list(read_frames(film(tmp_path / f"10;30 %d.{suffix}", moving(30))))
    assert [frame.index for frame in frames] == list(range(30))
    assert np.allclose([frame.time for frame in frames], np.arange(30) / 25, atol=2e-3)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_seeking_gives_the_frames_of_a_plain_read(tmp_path, suffix):
    path = film(tmp_path / f"a.{suffix}", moving(70), gop=12)
    whole = list(read_frames(path))
    with Video(path) as video:
        times, keys = video.key_times()
    assert times.tolist() == [frame.time for frame in whole] and keys.sum() > 4
    for start in range(66):
        part = list(Video(path).frames(since=times[start], until=times[start + 3], seek=True))
        assert np.array_equal([f.image for f in part], [f.image for f in whole[start : start + 3]])


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_cut_short_video_gives_its_frames_and_then_says_so(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 256, (30, 32, 32, 3), np.uint8)
    path = film(tmp_path / f"a.{suffix}", noise, movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    frames = []
    with pytest.raises(InputError, match=f"a.{suffix} is cut short"):
        frames.extend(read_video(path))
    assert 10 < len(frames) < 30


def test_what_is_no_video_is_refused_on_opening(tmp_path):
    (tmp_path / "a.mp4").write_text("words")
    for name, cause in (("a.mp4", "not a video"), ("b.mp4", "No such file")):
        with pytest.raises(InputError, match=cause):
            read_video(tmp_path / name)


def test_a_slow_reader_of_a_camera_gets_the_newest_frame():
    first_taken, all_made = threading.Event(), threading.Event()

    def camera():
        yield 0
        first_taken.wait(10)
        yield from range(1, 100)
        all_made.set()

    frames = freshest(camera())
    assert next(frames) == 0
    first_taken.set()
    all_made.wait(10)
    assert list(frames) == [99]


def test_live_sources_are_told_from_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").mkdir()
    assert all(map(is_live, [0, "0", "camera", "camera:Front", "/dev/video9", "rtsp://a/b"]))
    assert not any(map(is_live, ["1", "2024", "camera.mp4"]))
    assert public_name("rtsp://me:s@cret@door/live?key=1") == "rtsp://door/live"


@pytest.mark.parametrize(
    ("source", "sound", "copy"),
    [("a.mov", "aac", "b.mov"), ("a.mov", "pcm_mulaw", "b.mp4"), ("a.mp4", "aac", "b.webm")],
)
def test_a_copy_keeps_sound_timing_and_orientation_but_no_location(tmp_path, source, sound, copy):
    times = [0, 0.04, 0.1, 0.3, 0.32, *np.arange(10, 25) / 25]
    source = film(tmp_path / source, moving(20), times=times, sound=sound, turn=-90)
    with VideoWriter(tmp_path / copy, like=source) as writer:
        for frame in read_frames(source):
            writer.write(frame.image, frame.time)
    for old, new in zip(read_frames(source), read_frames(tmp_path / copy), strict=True):
        assert differs(old.image, new.image) < 4 and abs(old.time - new.time) < 0.008
    before, after = sound_of(source), sound_of(tmp_path / copy)
    assert abs(before[0][0] - after[0][0]) < 0.03 and abs(sum(before[-1]) - sum(after[-1])) < 0.05
    with av.open(str(source)) as old, av.open(str(tmp_path / copy)) as new:
        assert "48.85" in str(old.metadata) and "48.85" not in str(new.metadata)


def test_odd_sizes_are_kept_and_a_failure_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "a.mp4"
    with VideoWriter(path, rate=10) as writer:
        for image in moving(3):
            writer.write(image[:33, :51])
    with pytest.raises(KeyboardInterrupt), VideoWriter(path) as writer:
        writer.write(image)
        raise KeyboardInterrupt
    assert [(f.time, f.image.shape) for f in read_frames(path)] == [
        (time, (33, 51, 3)) for time in (0, 0.1, 0.2)
    ]
    assert list(tmp_path.iterdir()) == [path]


def test_a_phone_video_is_upright(data):
    frames = list(read_video(data / "image-files/video/iphone_rotated.mov"))
    assert len(frames) == 25 and frames[0].shape == (640, 480, 3)
