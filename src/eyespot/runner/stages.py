"""Joining the stages of a run, each of which reads some way ahead of its results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from eyespot.errors import InputError, MissingExtraError

# What one bad input can raise. Anything else, such as a full disk, ends the run.
INPUT_FAULTS = (InputError, MissingExtraError)

T = TypeVar("T")
R = TypeVar("R")


def paired(
    stage: Callable[[Iterator[T]], Iterable[R]], items: Iterable[T]
) -> Iterator[tuple[T, R]]:
    """Each item with its result from a stage that reads ahead.

    If the items end in a fault of the input, the results under way still come first.
    """
    waiting, faults = deque[T](), []

    def feed() -> Iterator[T]:
        try:
            for item in items:
                waiting.append(item)
                yield item
        except INPUT_FAULTS as fault:
            faults.append(fault)

    for result in stage(feed()):
        yield waiting.popleft(), result
    if faults:
        raise faults[0]
