"""One `map` for work on many pictures: on this machine's threads, or on a Dask cluster."""

import logging
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from eyespot._native.threads import parallel_stream, set_threads
from eyespot.errors import EyespotError, import_extra

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 15
_BATCHES_PER_THREAD = 4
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
    function: Callable[[S, T], R], shared: S, tasks: Iterable[T], *, batch: int = 64
) -> Iterator[R]:
    """`function(shared, task)` for each task, in order, with a bounded number under way.

    On a cluster `shared` is sent once and tasks travel `batch` at a time. All must pickle, so
    `function` is a module's own, and paths must be absolute and the same on every machine. A task
    runs again if its worker dies.
    """
    work = partial(function, shared)
    client = _client.get()
    return _on_cluster(client, work, tasks, batch) if client else _on_threads(work, iter(tasks))


def _on_threads(work: Callable[[T], R], tasks: Iterator[T]) -> Iterator[R]:
    first = list(islice(tasks, 2))
    # A lone task stays on this thread, from which it can share out its own work.
    yield from parallel_stream(work, chain(first, tasks)) if len(first) > 1 else map(work, first)


def _on_cluster(client: Any, work: Callable[[T], R], tasks: Iterable[T], batch: int) -> Iterator[R]:
    # Bytes keep Dask from searching the values for its own keys. Unlike scattered data, a task
    # stays with the scheduler, so the model outlives every worker that holds it.
    model = client.submit(pickle.loads, pickle.dumps(work), pure=False)
    remaining, pending = iter(tasks), deque[Any]()
    window, counted = 0, -float("inf")
    while some := list(islice(remaining, batch)):
        if time.monotonic() - counted > _RECOUNT_SECONDS:
            window, counted = _BATCHES_PER_THREAD * _count_threads(client), time.monotonic()
        pending.append(client.submit(_run_batch, model, pickle.dumps(some), pure=False))
        while len(pending) >= window:
            yield from _result(pending.popleft())
    while pending:
        yield from _result(pending.popleft())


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
