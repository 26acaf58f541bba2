"""One `map` for work on many pictures: on this machine's cores, or on a Dask cluster."""

import logging
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any, TypeVar

from eyespot._native.threads import parallel_stream, set_threads, thread_count
from eyespot.errors import EyespotError, import_extra

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 15
_BATCHES_PER_WORKER = 4
# A batch for a process on this machine is this many times smaller than one for a cluster.
_LOCAL_SHARE = 8
_RECOUNT_SECONDS = 10

_client: ContextVar[Any] = ContextVar("client", default=None)


class ClusterError(EyespotError):
    """The cluster cannot be reached, or cannot finish the work."""


@contextmanager
def connect(scheduler: str | None) -> Iterator[None]:
    """Within this block, `spread` runs on the Dask cluster at that address; None stays local."""
    if scheduler is None:
        yield
        return
    distributed = import_extra("distributed", "cluster")
    try:
        distributed.comm.resolve_address(scheduler)  # The client hangs on a malformed one.
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)
        client.close()


def is_connected() -> bool:
    """Whether `spread` would use a cluster."""
    return _client.get() is not None


def spread(
    function: Callable[[S, T], R],
    shared: S,
    tasks: Iterable[T],
    *,
    batch: int = 64,
    processes: bool = False,
) -> Iterator[R]:
    """`function(shared, task)` for each task, in order, with a bounded number under way.

    On a cluster `shared` is sent once and tasks travel `batch` at a time. All must pickle, so
    `function` is a module's own, and paths must be absolute and the same on every machine. A task
    runs again if its worker dies.

    With `processes`, two batches or more on this machine get a process in place of each thread.
    Threads that work on small pictures spend much of their time waiting for the interpreter.
    """
    work, client = partial(function, shared), _client.get()
    if client:
        return _on_cluster(client, work, iter(tasks), batch)
    return _on_this_machine(work, iter(tasks), batch, processes and thread_count() > 1)


def _on_this_machine(
    work: Callable[[T], R], tasks: Iterator[T], batch: int, processes: bool
) -> Iterator[R]:
    first = list(islice(tasks, 2 * batch if processes else 2))
    tasks = chain(first, tasks)
    if len(first) < 2:  # A lone task stays on this thread, from which it can share out its work.
        yield from map(work, tasks)
    elif processes and len(first) == 2 * batch:
        yield from _on_processes(work, tasks, max(batch // _LOCAL_SHARE, 1))
    else:
        yield from parallel_stream(work, tasks)


def _in_batches(
    tasks: Iterator[T], batch: int, submit: Callable[[list[T]], Any], workers: Callable[[], int]
) -> Iterator[Any]:
    """Each batch's future, oldest first; only a few for each worker are submitted ahead."""
    pending = deque[Any]()
    while some := list(islice(tasks, batch)):
        pending.append(submit(some))
        while len(pending) >= _BATCHES_PER_WORKER * workers():
            yield pending.popleft()
    while pending:
        yield pending.popleft()


def _on_processes(work: Callable[[T], R], tasks: Iterator[T], batch: int) -> Iterator[R]:
    from concurrent.futures.process import BrokenProcessPool

    from eyespot._native.processes import ProcessPool

    # The first task compiles or loads the kernels, once for all.
    first, count = work(next(tasks)), thread_count()
    with ProcessPool(work, count) as pool:
        yield first
        try:
            for future in _in_batches(tasks, batch, pool.submit_batch, lambda: count):
                yield from future.result()
        except BrokenProcessPool:
            raise ClusterError("A worker process died, perhaps for lack of memory.") from None


def _on_cluster(client: Any, work: Callable[[T], R], tasks: Iterator[T], batch: int) -> Iterator[R]:
    # Bytes keep Dask from searching the values for its own keys. Unlike scattered data, a task
    # stays with the scheduler, so the model outlives every worker that holds it.
    model = client.submit(pickle.loads, pickle.dumps(work), pure=False)
    threads = lru_cache(1)(lambda _: _count_threads(client))

    def submit(some: list[T]) -> Any:
        return client.submit(_run_batch, model, pickle.dumps(some), pure=False)

    def workers() -> int:
        return threads(time.monotonic() // _RECOUNT_SECONDS)

    for future in _in_batches(tasks, batch, submit, workers):
        yield from _result(future)


def _count_threads(client: Any) -> int:
    if not (threads := sum(client.nthreads().values())):
        logging.getLogger("eyespot").info("The cluster has no workers; waiting for one.")
    return max(threads, 1)


def _run_batch(work: Callable[[Any], Any], tasks: bytes) -> bytes:
    set_threads(1)  # Dask runs a batch on each of a worker's threads already.
    return pickle.dumps([work(task) for task in pickle.loads(tasks)])


def _result(future: Any) -> list[Any]:
    from distributed import KilledWorker

    try:
        results: list[Any] = pickle.loads(future.result())
    except KilledWorker as error:
        raise ClusterError(
            "One batch killed every worker that tried it; see their logs."
        ) from error
    except CancelledError as error:
        raise ClusterError("The scheduler went away, or cancelled the work.") from error
    except ModuleNotFoundError as error:
        raise ClusterError(
            f"A worker lacks {error.name}: install the same eyespot on all."
        ) from error
    return results
