"""Live sources: opening them on each system, and keeping up with them."""

import sys
import threading
import time
from collections.abc import Generator, Iterator
from typing import Any, TypeVar

import av

from eyespot.errors import InputError
from eyespot.io.sources import is_address

T = TypeVar("T")

ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
"""Options of `av.open` for tags that are not UTF-8. From version 19 it needs, and takes, none."""

_TIMEOUT_SECONDS = 15
_POLL_SECONDS = 0.002


def open_live(source: object) -> Any:
    """PyAV's container for a name that `is_live`."""
    if is_address(source):
        return av.open(str(source), timeout=_TIMEOUT_SECONDS, **ANY_TAGS)
    device = str(source).removeprefix("camera").removeprefix(":") or "0"
    if sys.platform == "darwin":
        # AVFoundation's default of 29.97 frames a second is one that built-in cameras refuse.
        return av.open(f"{device}:none", format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return av.open(f"video={_directshow_name(device)}", format="dshow")
    return av.open(f"/dev/video{device}" if device.isdecimal() else device, format="v4l2")


def _directshow_name(device: str) -> str:
    """DirectShow knows cameras by name only."""
    if not device.isdecimal():
        return device
    from av.device import enumerate_input_devices

    names = [each.name for each in enumerate_input_devices("dshow") if "video" in each.media_types]
    if int(device) >= len(names):
        raise InputError(f"There is no camera {device}; this computer has {len(names)}.")
    return names[int(device)]


def packets(container: Any) -> Iterator[Any]:
    """`container.demux()`, which waits where a camera has no frame ready, as a Mac's reports."""
    last = time.monotonic()
    while True:
        try:
            for packet in container.demux():
                yield packet
                last = time.monotonic()
            return
        except av.BlockingIOError:
            if time.monotonic() - last > _TIMEOUT_SECONDS:
                raise
            time.sleep(_POLL_SECONDS)


def freshest(items: Iterator[T]) -> Generator[T]:
    """Read `items` on a thread as fast as they come, and give only the newest when asked."""
    changed, stop = threading.Condition(), threading.Event()
    newest: list[T] = []
    ending: list[Exception | None] = []

    def read() -> None:
        failure = None
        try:
            for item in items:
                with changed:
                    newest[:] = [item]
                    changed.notify()
                if stop.is_set():
                    break
        except Exception as error:
            failure = error
        with changed:
            ending.append(failure)
            changed.notify()

    reader = threading.Thread(target=read, name="eyespot-camera", daemon=True)
    reader.start()
    try:
        while True:
            with changed:
                changed.wait_for(lambda: newest or ending)
                if not newest:
                    break
                item = newest.pop()
            yield item
    finally:
        stop.set()
        reader.join(_TIMEOUT_SECONDS)
    if ending[0]:
        raise ending[0]
