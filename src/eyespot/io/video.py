"""Video files, cameras and network streams in, as upright RGB frames."""

import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import av
import numpy as np

from eyespot._native.threads import thread_count
from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.io.arrays import MAX_PIXELS, check_size
from eyespot.io.cameras import ANY_TAGS, freshest, open_live, packets
from eyespot.io.images import rgb_copy
from eyespot.io.levels import of_counts
from eyespot.io.pages import read_pages
from eyespot.io.sources import is_live, is_picture, public_name
from eyespot.io.video_frames import FrameConverter, deep_format

VideoSource = PathLike | int

# Containers with an index: they seek exactly, and their stated length can be trusted.
_INDEXED = ("mov", "matroska")
_DEFAULT_RATE = Fraction(25)


class Frame(NamedTuple):
    """A frame's number from 0, its seconds from the start, and its (height, width, 3) bytes."""

    index: int  # type: ignore[assignment]
    time: float
    image: np.ndarray


def read_video(source: VideoSource, *, bit_depth: int | None = None) -> Iterator[np.ndarray]:
    """The upright frames of a file, camera or stream, each (height, width, 3) uint8."""
    return (frame.image for frame in read_frames(source, bit_depth=bit_depth))


def read_frames(source: VideoSource, *, bit_depth: int | None = None) -> Iterator[Frame]:
    """Like `read_video`, with each frame's index and time. A picture file gives its pages."""
    if is_live(source) or not is_picture(str(source)) or not Path(str(source)).is_file():
        return Video(source, bit_depth=bit_depth).frames()
    return (
        Frame(index, page.time or index / float(_DEFAULT_RATE), rgb_copy(page.pixels))
        for index, page in enumerate(read_pages(str(source), bit_depth=bit_depth))
    )


class Video:
    """An open video, to be read once.

    Args:
        source: a file; a camera, as its number, "camera", "camera:1" or "camera:NAME"; or the
            address of a stream, such as "rtsp://...".
        bit_depth: for frames of 16 bits, how many of them the camera uses.

    Attributes:
        name: the source as text, without any password.
        live: frames come whether or not they are read, so stale ones are dropped.
        rate: the usual number of frames a second.
        duration: seconds, or None if unknown.
        start: the container's own clock at time 0, in seconds.
        container, stream: PyAV's objects.
    """

    def __init__(self, source: VideoSource, *, bit_depth: int | None = None) -> None:
        self.name = public_name(source)
        self.container = _open(source, self.name)
        self._reading: Generator[tuple[int, float, Any]] | None = None
        self._file = None if is_live(source) else Path(str(source)).absolute()
        self._bit_depth = bit_depth
        self._damage = ""
        cover = av.stream.Disposition.attached_pic
        streams = [each for each in self.container.streams.video if not each.disposition & cover]
        if not streams or streams[0].codec_context is None:
            self.close()
            raise InputError(f"{self.name} holds no video that can be decoded.")
        self.stream = streams[0]
        decoder = self.stream.codec_context
        check_size(decoder.width, decoder.height, self.name)
        self.rate = Fraction(self.stream.guessed_rate or self.stream.average_rate or _DEFAULT_RATE)
        self.duration = self.container.duration / av.time_base if self.container.duration else None
        self.start = Fraction(self.container.start_time or 0, av.time_base)
        self.live = is_live(source) and self.duration is None
        decoder.options = {"max_pixels": str(MAX_PIXELS)}
        decoder.thread_count = thread_count()
        # Decoding several frames at once is faster, but would hold a camera's frames back.
        # Theora repeats a frame by an empty packet, so its frames must come as its packets do.
        self._repeats = decoder.name == "theora"
        decoder.thread_type = "SLICE" if self.live or self._repeats else "AUTO"
        self._kind = self.container.format.name.split(",")[0]
        self._stated_length = (self.duration or 0.0) if self._kind in _INDEXED else 0.0
        if self._kind == "avi":
            self._stated_length = float(self.stream.frames * self.stream.time_base)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._reading:
            self._reading.close()  # A camera's thread must let go of the container first.
        self.container.close()

    def frames(
        self, *, since: float = -math.inf, until: float = math.inf, seek: bool = False
    ) -> Iterator[Frame]:
        """The frames from time `since` up to, but not including, `until`.

        With `seek`, for a video that has `key_times`, decoding and counting start at the key
        frame before `since`. A damaged file gives the frames it can, then an `InputError`.
        """
        if seek and since > 0:
            self._seek(since)
        convert = self._converter()
        self._reading = freshest(self._timed()) if self.live else self._timed()
        try:
            for index, time, frame in self._reading:
                if time >= until:
                    break
                if time >= since:
                    yield Frame(index, time, convert(frame))
        finally:
            self.close()
        if self._damage:
            raise InputError(f"{self.name} {self._damage}.")

    def _converter(self) -> FrameConverter:
        depth, format = self._bit_depth, self.stream.codec_context.format
        if depth is None and self._file and format and deep_format(format):
            status = self._file.stat()
            depth = _depth_of(self._file, status.st_mtime_ns, status.st_size)
        return FrameConverter(self.stream.sample_aspect_ratio, depth)

    def key_times(self) -> tuple[np.ndarray, np.ndarray]:
        """Every frame's time in order, and which are key frames; empty if it cannot seek exactly.

        It reads the whole file but decodes nothing.
        """
        times, keys = [], []
        try:
            for packet in self.container.demux(self.stream) if self._kind in _INDEXED else ():
                if packet.size and not packet.is_discard:
                    times.append(math.nan if packet.pts is None else self._seconds(packet.pts))
                    keys.append(packet.is_keyframe)
        except av.FFmpegError:
            times, keys = [], []
        order = np.argsort(times)
        if not (np.diff(np.take(times, order)) > 0).all():
            order = order[:0]
        return np.array(times)[order], np.array(keys, bool)[order]

    def _seek(self, time: float) -> None:
        """Some indexes go by the time of decoding, and so lead to a key frame shown too late."""
        for target in (time, time - 1, 0.0):
            stamp = round((Fraction(max(target, 0)) + self.start) / self.stream.time_base)
            try:
                self.container.seek(stamp, stream=self.stream)
                first = next(self.container.demux(self.stream))
                self.container.seek(stamp, stream=self.stream)
            except av.FFmpegError as error:
                raise InputError(f"{self.name} is damaged near {time:.1f} seconds.") from error
            if first.pts is not None and self._seconds(first.pts) <= time:
                return

    def _seconds(self, stamp: int) -> float:
        return round(float(stamp * self.stream.time_base - self.start), 6)

    def _timed(self) -> Generator[tuple[int, float, Any]]:
        """Times always rise, also where a file has no stamps or its clock jumps back."""
        time, step = -math.inf, 1 / float(self.rate)
        # AVI stamps frames in the order of decoding, so they may come out shuffled.
        shuffled = self._kind == "avi" and self.stream.codec_context.has_b_frames
        shift = 0.0
        for index, frame in enumerate(self._decoded()):
            due = time + step if index else 0.0
            stated = due if frame.pts is None or shuffled else self._seconds(frame.pts) + shift
            if stated <= time:
                shift, stated = shift + due - stated, due
            time = round(stated, 6)
            yield index, time, frame

    def _decoded(self) -> Iterator[Any]:
        count, reached = 0, 0.0
        frames: list[Any] = []
        try:
            for packet in packets(self.container):
                if packet.pts is not None and packet.time_base:
                    end = (packet.pts + (packet.duration or 0)) * packet.time_base
                    reached = max(reached, float(end))
                if packet.stream.index != self.stream.index:
                    continue
                try:
                    if self._repeats and not packet.size and packet.pts is not None:
                        for frame in frames:
                            frame.pts = packet.pts
                    else:
                        frames = packet.decode()
                except av.FFmpegError:
                    # A recording may well begin between two key frames.
                    if count and not self.live:
                        self._damage = self._damage or f"is damaged near {reached:.1f} seconds"
                    continue
                count += len(frames)
                yield from frames
        except av.FFmpegError as error:
            self._damage = f"cannot be read after {reached:.1f} seconds: {error.strerror}"
        if reached < self._stated_length - 0.1 - 2 / float(self.rate):
            self._damage = f"is cut short at {reached:.1f} of {self._stated_length:.1f} seconds"
        if not count:
            self._damage = self._damage or "holds no frame that can be decoded"


def _open(source: VideoSource, name: str) -> Any:
    try:
        if is_live(source):
            return open_live(source)
        # FFmpeg would take the start of a relative name such as "10:30.mp4" for a protocol.
        return av.open(str(Path(str(source)).absolute()), **ANY_TAGS)
    except av.FFmpegError as error:
        damaged = isinstance(error, av.InvalidDataError | av.EOFError)
        cause = "it is not a video, or is damaged or cut short" if damaged else error.strerror
        # The cause is left off because its text holds the address, password and all.
        raise InputError(f"{name} cannot be read: {cause}.") from None


@lru_cache(maxsize=8)
def _depth_of(path: Path, *_: int) -> int:
    """The bits that a file of 16-bit frames uses, so that every part of it gets one scale.

    The other arguments tell a changed file from the one that it was.
    """
    white = 255.0
    with suppress(av.FFmpegError), av.open(str(path), **ANY_TAGS) as container:
        for frame in container.decode(video=0):
            values = frame.to_ndarray(format=deep_format(frame.format))
            white = max(white, of_counts(values).white)
    return int(white).bit_length()
