"""One pool of threads for all parallel work. Results always come back in task order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from eyespot.errors import InputError

_WORTH_STRIPS = 500_000

T = TypeVar("T")
R = TypeVar("R")


class _State:
    def __init__(self, limit: int | None = None) -> None:
        self.limit = limit
        self.lock = threading.Lock()
        self.pool: ThreadPoolExecutor | None = None
        self.pool_size = 0
        self.library_users = 0
        self.library_limits: list[Any] = []


_state = _State()
_local = threading.local()


def _forget_pool() -> None:
    global _state
    _state = _State(_state.limit)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_pool)


def set_threads(count: int | None) -> None:
    """Use at most `count` threads. None goes back to EYESPOT_THREADS, or all usable cores."""
    if count is not None and count < 1:
        raise InputError(f"The number of threads must be at least 1, not {count}.")
    _state.limit = count


def thread_count() -> int:
    """How many threads work started from here may use: one, inside a worker of the pool."""
    if getattr(_local, "in_worker", False):
        return 1
    if _state.limit is not None:
        return _state.limit
    if text := os.environ.get("EYESPOT_THREADS", "").strip():
        if not text.isdecimal() or int(text) < 1:
            raise InputError(f"EYESPOT_THREADS must be a whole number from 1 up, not {text!r}.")
        return int(text)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _mark_worker() -> None:
    _local.in_worker = True


def _pool(size: int) -> ThreadPoolExecutor:
    with _state.lock:
        if _state.pool is None or _state.pool_size != size:
            # A pool that is replaced ends once its last user lets go of it.
            _state.pool = ThreadPoolExecutor(size, "eyespot", _mark_worker)
            _state.pool_size = size
        return _state.pool


def parallel_map(function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
    """`[function(task) for task in tasks]`, on the pool."""
    tasks = list(tasks)
    if len(tasks) < 2:
        return [function(task) for task in tasks]
    return list(parallel_stream(function, tasks, ahead=len(tasks)))


def in_strips(work: Callable[[int, int], object], count: int, pixels: int) -> None:
    """`work(start, end)` over all of `range(count)`; shared out if that covers many pixels."""
    strips = min(thread_count(), max(count, 1)) if pixels > _WORTH_STRIPS else 1
    if strips == 1:
        work(0, count)
    else:
        parallel_map(lambda n: work(count * n // strips, count * (n + 1) // strips), range(strips))


def parallel_stream(
    function: Callable[[T], R], tasks: Iterable[T], *, ahead: int | None = None
) -> Iterator[R]:
    """Like `map`, on the pool, with at most `ahead` results waiting: memory stays flat."""
    count = thread_count()
    if count == 1:
        yield from map(function, tasks)
        return
    pool, pending = _pool(count), deque[Future[R]]()
    try:
        for task in tasks:
            pending.append(pool.submit(function, task))
            if len(pending) > (ahead or 2 * count):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def serial_libraries() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread, so that sums never depend on the thread count.

    It covers the libraries loaded so far: enter it after importing SciPy, scikit-learn or Faiss.
    It may be nested and entered from several threads.
    """
    from threadpoolctl import threadpool_limits

    state = _state
    with state.lock:
        state.library_users += 1
        state.library_limits.append(threadpool_limits(1))
    try:
        yield
    finally:
        with state.lock:
            state.library_users -= 1
            while state.library_limits and not state.library_users:
                state.library_limits.pop().restore_original_limits()


def scratch(name: str, size: int, dtype: type) -> np.ndarray:
    """This thread's reusable flat buffer of that name, with whatever it last held.

    It starts on a 64-byte boundary and is valid until the thread asks for the name again.
    """
    buffers = _local.__dict__.setdefault("buffers", {})
    length = size * np.dtype(dtype).itemsize
    buffer = buffers.get(name)
    if buffer is None or len(buffer) < length:
        spare = np.zeros(length + length // 8 + 64, np.uint8)
        buffer = buffers[name] = spare[-spare.ctypes.data % 64 :]
    return buffer[:length].view(dtype)
