import struct
import threading
from fractions import Fraction

import av
import numpy as np
import pytest
from support.spots import film, moving, save_pages, scene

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


def encode(path, images, *, sound=None, **settings):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, {"qp": "4", "threads": "1"})
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        track = sound and container.add_stream(*sound, layout="mono")
        for image in images:
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            matrix = "ITU709" if len(image) > 576 else "ITU601"
            container.mux(stream.encode(frame.reformat(format="yuv420p", dst_colorspace=matrix)))
        container.mux(stream.encode(None))
        if track:
            tone = np.sin(np.arange(sound[1], dtype=np.float32) / 5)[None] / 2
            samples = av.AudioFrame.from_ndarray(tone, "flt", "mono")
            samples.sample_rate, samples.pts = sound[1], 0
            container.mux(track.encode(samples) + track.encode(None))
    return path


def test_wide_pixels_are_read_and_copied_square(tmp_path):
    narrow = [scene((8, 16, 24, 48), size=(48, 64))]
    source = encode(tmp_path / "a.mp4", narrow, sample_aspect_ratio=Fraction(2))
    (image,) = read_video(source)
    assert differs(image, scene((16, 16, 48, 48))) < 4
    with VideoWriter(tmp_path / "b.mp4", like=source) as writer:
        writer.write(image)
    assert differs(next(read_video(tmp_path / "b.mp4")), image) < 4


@pytest.mark.parametrize("size", [(1280, 720), (640, 480)])
def test_untagged_colour_is_read_as_players_do(tmp_path, size):
    red = np.full((*size[::-1], 3), (192, 48, 32), np.uint8)
    source = encode(tmp_path / "a.mp4", [red])
    with av.open(str(source)) as container:
        assert container.streams.video[0].codec_context.colorspace == 2
    assert differs(next(read_video(source)), red) < 2.5


@pytest.mark.parametrize("copy", ["b.mp4", "b.mkv", "b.webm"])
@pytest.mark.parametrize("sound", [("mp3", 8000), ("pcm_u8", 11025), ("adpcm_ms", 22050)])
def test_sound_that_a_container_refuses_is_encoded_again(tmp_path, sound, copy):
    source = encode(tmp_path / "a.avi", moving(25), sound=sound)
    with VideoWriter(tmp_path / copy, like=source) as writer:
        for frame in read_frames(source):
            writer.write(frame.image, frame.time)
    assert sum(length for _, length in sound_of(tmp_path / copy)) == pytest.approx(1.1, abs=0.2)


def theora(path, repeats):
    """A grey frame of 32x32, and then empty packets. PyAV has no encoder, so it is spelt out."""

    def bits(*fields):
        text = "".join(f"{value:0{width}b}" for value, width in fields)
        return int(text + "0" * (-len(text) % 8), 2).to_bytes(-(-len(text) // 8))

    def page(number, flags, granule, packet):
        lengths = bytes([255] * (len(packet) // 255) + [len(packet) % 255])
        head = struct.pack("<4sBBqIIIB", b"OggS", 0, flags, granule, 1, number, 0, len(lengths))
        head += lengths
        crc = 0
        for byte in head + packet:
            crc ^= byte << 24
            for _ in range(8):
                crc = crc << 1 ^ 0x104C11DB7 * (crc >> 31)
        return head[:22] + struct.pack("<I", crc) + head[26:] + packet

    version_and_size = (0x030201, 24), (2, 16), (2, 16), (32, 24), (32, 24), (0, 16)
    timing = (25, 32), (1, 32), (1, 24), (1, 24), (0, 38), (6, 5), (0, 5)
    scales = [(0, 4), *[(1, 1)] * 64] * 2
    quantisers = (1, 9), *[(16, 8)] * 128, (0, 1), (62, 6), (0, 1), (0, 8)
    codes = [(0b0_1_00000_1_00000, 13)] * 80  # Either bit ends the block.
    packets = [
        b"\x80theora" + bits(*version_and_size, *timing),
        b"\x81theora" + bytes(8),
        b"\x82theora" + bits((0, 3), *scales, *quantisers, *codes),
        bytes(16),
        *[b""] * repeats,
    ]
    flags = [2, *[0] * (len(packets) - 2), 4]
    granules = [0, 0, 0, *range(64, 65 + repeats)]
    path.write_bytes(b"".join(map(page, range(len(packets)), flags, granules, packets)))
    return path


def test_theora_repeats_a_frame_by_an_empty_packet(tmp_path):
    frames = list(read_frames(theora(tmp_path / "a.ogv", 4)))
    assert [frame.time for frame in frames] == [0, 0.04, 0.08, 0.12, 0.16]
    assert all(np.array_equal(frame.image, frames[0].image) for frame in frames)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_an_animation_gives_each_frame_at_its_time(tmp_path, suffix):
    images = moving(3)
    path = save_pages(tmp_path / f"a.{suffix}", images, duration=[50, 200, 70], lossless=True)
    frames = list(read_frames(path))
    assert [frame.time for frame in frames] == [0, 0.05, 0.25]
    assert np.array_equal([frame.image for frame in frames], images)


def test_a_phone_video_is_upright(data):
    frames = list(read_video(data / "image-files/video/iphone_rotated.mov"))
    assert len(frames) == 25 and frames[0].shape == (640, 480, 3)
