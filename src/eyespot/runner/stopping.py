"""Ending a recording by Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_request() -> Iterator[threading.Event]:
    """Ctrl-C is how a recording ends, so it must leave the files whole. A second one aborts."""
    stop = threading.Event()
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def request(*_: object) -> None:
        stop.set()
        restore()

    before = {number: signal.signal(number, request) for number in numbers}
    try:
        yield stop
    finally:
        restore()
