"""Video out, with the sound and timing of the video that it was made from and nothing else."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from eyespot._native.threads import thread_count
from eyespot.errors import InputError, OutputError
from eyespot.files import FileKind, PathLike, check_output, replacing
from eyespot.io.sources import is_live
from eyespot.io.video import Video, VideoSource

_H264 = "libx264", {"crf": "18", "preset": "veryfast"}
_VP9 = "libvpx-vp9", {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "6"}
_CODECS = {".mp4": _H264, ".m4v": _H264, ".mov": _H264, ".mkv": _H264, ".webm": _VP9}
_CLOCK = Fraction(1, 90000)
_BT709 = 1
_MARK = "Written by eyespot"
_VIDEO_FILE = FileKind("a video", tuple(_CODECS), _MARK.encode())


def video_suffix(suffix: str) -> str:
    """The suffix for a copy of such a file: its own if that can be written, else ".mp4"."""
    return suffix if suffix.lower() in _CODECS else ".mp4"


class VideoWriter:
    """Writes upright frames. The file takes its place only if the `with` block succeeds.

    Args:
        path: ends in .mp4, .m4v, .mov, .mkv or .webm.
        like: the video that the frames came from. Its sound and frame rate are kept;
            its metadata, subtitles and data tracks are not.
        rate: frames a second, without a file to take it from.
        overwrite: replace a file that is not a video which eyespot wrote.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        like: VideoSource | None = None,
        rate: float | Fraction = 25,
        overwrite: bool = False,
    ) -> None:
        self._path = Path(path)
        self._like = None if like is None or is_live(like) else like
        inputs = [] if self._like is None else [str(self._like)]
        check_output(path, _VIDEO_FILE, overwrite=overwrite, inputs=inputs)
        self._rate = Fraction(rate).limit_denominator(1001)
        self._converter = VideoReformatter()
        self._stream: Any = None
        self._stamp = -1

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self._naming_faults())
            self._source = None if self._like is None else stack.enter_context(Video(self._like))
            self._rate = self._source.rate if self._source else self._rate
            scratch = stack.enter_context(replacing(self._path))
            self._container = av.open(str(scratch), "w")
            self._container.metadata["comment"] = _MARK
            stack.push(self._close)
            stack.push(self._finish)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def write(self, image: np.ndarray, time: float | None = None) -> None:
        """Add RGB bytes at `time` seconds, by default a frame's length after the last."""
        if time is None:
            time = 0.0 if self._stream is None else float(self._stamp * _CLOCK + 1 / self._rate)
        if self._stream is None:
            self._start(image.shape[1], image.shape[0])
        encoder = self._stream.codec_context
        frame = self._converter.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), "rgb24"),
            encoder.width,
            encoder.height,
            encoder.pix_fmt,
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        frame.pts = self._stamp = max(round(time / _CLOCK), self._stamp + 1)
        frame.time_base = _CLOCK
        self._container.mux(self._stream.encode(frame))
        self._sound.copy_until(time)

    def _start(self, width: int, height: int) -> None:
        codec, options = _CODECS[self._path.suffix.lower()]
        stream: Any = self._container.add_stream(codec, self._rate, dict(options))
        encoder = stream.codec_context
        encoder.width, encoder.height = width, height
        # Colour at half the resolution, which every player shows, needs even sides.
        encoder.pix_fmt = "yuv444p" if width % 2 or height % 2 else "yuv420p"
        stream.time_base = encoder.time_base = _CLOCK
        encoder.thread_count, encoder.thread_type = thread_count(), "AUTO"
        encoder.colorspace, encoder.color_range = _BT709, ColorRange.MPEG
        if self._source:
            decoder = self._source.stream.codec_context
            encoder.color_primaries, encoder.color_trc = decoder.color_primaries, decoder.color_trc
            # Frames that eyespot read have square pixels; those of another reader are as stored.
            shape = self._source.stream.sample_aspect_ratio
            if shape and (width, height) == (decoder.width, decoder.height):
                encoder.sample_aspect_ratio = shape
        self._stream, self._sound = stream, _Sound(self._source, self._container)

    def _finish(self, failure: type | None, *_: Any) -> None:
        if failure is None:
            if self._stream is None:
                raise InputError(f"There is no frame to write to {self._path}.")
            self._container.mux(self._stream.encode(None))
            self._sound.finish()

    def _close(self, failure: type | None, *_: Any) -> None:
        """After a failure, that of closing would only hide the cause."""
        with suppress(av.FFmpegError) if failure else nullcontext():
            self._container.close()

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            # A full disk should end a run; a source that the container refuses should not.
            kind = OSError if isinstance(error, OSError) else OutputError
            raise kind(f"{self._path} cannot be written: {error.strerror}.") from error


class _Sound:
    """A video's sound tracks: copied as they are if the new container can hold them."""

    def __init__(self, source: Video | None, container: Any) -> None:
        self._container = container
        self._start = source.start if source else Fraction(0)
        self._copies: dict[int, Any] = {}
        self._recoded: dict[int, Any] = {}
        self._last: dict[int, int] = {}
        self._reached = -1.0
        tracks = source.container.streams.audio if source else ()
        tracks = [each for each in tracks if each.codec_context is not None]
        for track in tracks:
            if _can_hold(container, track):
                copy = self._copies[track.index] = container.add_stream_from_template(track)
                for key in copy.metadata.keys() - {"language"}:
                    del copy.metadata[key]
            else:
                codec = "libopus" if container.format.name == "webm" else "aac"
                self._recoded[track.index] = container.add_stream(codec, 48000)
        self._packets = source.container.demux(*tracks) if source and tracks else iter(())

    def copy_until(self, time: float) -> None:
        while self._reached < time and (packet := next(self._packets, None)) is not None:
            if packet.dts is None or packet.pts is None:
                continue
            index, shift = packet.stream.index, round(self._start / packet.time_base)
            packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
            if index in self._last and packet.dts <= self._last[index]:
                continue  # Containers refuse a clock that runs backwards.
            self._last[index], self._reached = packet.dts, float(packet.dts * packet.time_base)
            if index in self._copies:
                packet.stream = self._copies[index]
                self._container.mux(packet)
            else:
                for frame in _decoded(packet):
                    self._container.mux(self._recoded[index].encode(frame))

    def finish(self) -> None:
        self.copy_until(float("inf"))
        for stream in self._recoded.values():
            self._container.mux(stream.encode(None))


def _can_hold(container: Any, track: Any) -> bool:
    """A container may know a codec and yet refuse this use of it, as MP4 does MP3 at 8 kHz."""
    if track.codec_context.codec.canonical_name not in container.supported_codecs:
        return False
    try:
        with av.open(io.BytesIO(), "w", format=container.format.name) as trial:
            trial.add_stream_from_template(track)
            trial.start_encoding()
    except av.FFmpegError:
        return False
    return True


def _decoded(packet: Any) -> list[Any]:
    """A damaged packet of sound leaves a moment of silence, as it does in a player."""
    try:
        return list(packet.decode())
    except av.InvalidDataError:
        return []
