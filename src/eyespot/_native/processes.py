"""Worker processes on this machine that hold one function and end with their parent."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any

from eyespot._native.threads import set_threads

_work: Callable[[Any], Any]


class ProcessPool(ProcessPoolExecutor):
    """`count` processes of one thread each, which run `work` on batches of tasks."""

    def __init__(self, work: Callable[[Any], Any], count: int) -> None:
        # A fork has the loaded kernels at once, but only on Linux is it safe.
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        limit = 61 if sys.platform == "win32" else count  # The most that Windows can wait for.
        super().__init__(min(count, limit), context, _start, (work,))
        self.submit_batch([])  # Start them now, before the caller opens anything else.

    def submit_batch(self, tasks: list[Any]) -> Future[list[Any]]:
        return self.submit(_run, tasks)

    def __exit__(self, *_: Any) -> None:
        self.shutdown(cancel_futures=True)


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    gc.freeze()  # The parent's garbage may wait, as it dies, for threads that a fork lacks.
    set_threads(1)
    serve_parent()


def serve_parent() -> None:
    """Make this child process end when its parent does, however that happens, and not before."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(tasks: list[Any]) -> list[Any]:
    return [_work(task) for task in tasks]
