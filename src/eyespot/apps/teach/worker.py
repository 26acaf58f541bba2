"""A process of low priority for the slow jobs, so that they never hold up the page."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from eyespot._native.processes import serve_parent
from eyespot._native.threads import set_threads, thread_count
from eyespot.errors import EyespotError, TrainingError


class WorkerStoppedError(TrainingError):
    """The process ended in the middle of a job, which may well succeed another time."""


def _serve(pipe: Connection, threads: int) -> None:
    serve_parent()
    if hasattr(os, "nice"):
        os.nice(5)
    set_threads(threads)
    while True:
        try:
            job = pipe.recv()
        except (EOFError, OSError):
            return
        try:
            pipe.send((job(), None))
        except (EyespotError, OSError, MemoryError) as error:
            pipe.send((None, str(error) or "There is not enough memory."))


class Worker:
    """Does one job at a time. It ends with this process, and starts anew if it dies."""

    def __init__(self) -> None:
        self._lock, self._closed = threading.Lock(), False
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, thread_count()), daemon=True)
        self._process.start()
        theirs.close()

    def run(self, job: Callable[[], Any]) -> Any:
        with self._lock:
            if not (self._closed or self._process.is_alive()):
                self._start()
            try:
                self._pipe.send(job)
                result, problem = self._pipe.recv()
            except (EOFError, OSError):
                self._process.join()
                how = "was stopped" if self._closed else "stopped unexpectedly"
                raise WorkerStoppedError(f"Training {how}. The labels are safe.") from None
        if problem:
            raise TrainingError(problem)
        return result

    def close(self) -> None:
        self._closed = True
        self._process.kill()
