"""One pool of threads for all parallel work. Results always come back in task order."""

import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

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


class _Team(NamedTuple):
    """The threads of one `parallel_map`, and of those within it. `idle` has a token for each."""

    size: int
    idle: deque[None]

    def hire(self, most: int) -> int:
        for hired in range(most):
            try:
                self.idle.pop()
            except IndexError:
                return hired
        return most

    @contextmanager
    def joined(self) -> Iterator[None]:
        before, _local.team = _team(), self
        try:
            yield
        finally:
            _local.team = before


_state = _State()
_local = threading.local()


def _team() -> _Team | None:
    return getattr(_local, "team", None)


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
    """How many threads work started here may use. A task has its own, and any that are idle."""
    if team := _team():
        return 1 + len(team.idle)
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
    _local.team = _Team(1, deque())


def _pool(size: int) -> ThreadPoolExecutor:
    with _state.lock:
        if _state.pool is None or _state.pool_size != size:
            # A pool that is replaced ends once its last user lets go of it.
            _state.pool = ThreadPoolExecutor(size, "eyespot", _mark_worker)
            _state.pool_size = size
        return _state.pool


def parallel_map(function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
    """`[function(task) for task in tasks]`, shared between this thread and the pool.

    Each thread takes the next task itself, so none has to be woken for it. One that finds no more
    helps with the maps inside the others' tasks. Of several errors, the first task's is raised.
    """
    tasks = list(tasks)
    count = thread_count() if len(tasks) > 1 else 1
    if count == 1:
        return [function(task) for task in tasks]
    outer = _team()
    team = outer or _Team(count, deque([None] * (count - 1)))
    waiting = deque(enumerate(tasks))
    results: dict[int, R] = {}
    errors: dict[int, Exception] = {}

    def work(*, then_idle: bool = True) -> None:
        with team.joined():
            while not errors:
                try:
                    number, task = waiting.popleft()
                except IndexError:
                    break
                try:
                    results[number] = function(task)
                except Exception as error:
                    errors[number] = error
        if then_idle:
            team.idle.append(None)

    helpers = [_pool(team.size).submit(work) for _ in range(team.hire(len(tasks) - 1))]
    try:
        work(then_idle=outer is None)
    finally:
        waiting.clear()
    for helper in helpers:
        if helper.cancel():
            team.idle.append(None)
        else:
            helper.result()
    if errors:
        raise errors[min(errors)]
    return [results[number] for number in range(len(tasks))]


def together(first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    """The results of two calls, which run side by side if a thread is free."""
    calls: list[Callable[[], Any]] = [first, second]
    one, other = parallel_map(operator.call, calls)
    return one, other


def in_strips(work: Callable[[int, int], R], count: int, pixels: int) -> list[R]:
    """`work(start, end)` over all of `range(count)`, shared out if it is worth that.

    `pixels` is how many could be made grey in the time that all the work takes.
    """
    strips = min(thread_count(), max(count, 1)) if pixels > _WORTH_STRIPS else 1
    if strips == 1:
        return [work(0, count)]
    ends = [count * n // strips for n in range(strips + 1)]
    return parallel_map(lambda strip: work(*strip), pairwise(ends))


def parallel_stream(
    function: Callable[[T], R], tasks: Iterable[T], *, ahead: int | None = None
) -> Iterator[R]:
    """Like `map`, on the pool, with at most `ahead` results waiting: memory stays flat."""
    count = 1 if _team() else thread_count()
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
