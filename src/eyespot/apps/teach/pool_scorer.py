"""Running a model over many pictures a slice at a time, so that training never waits long."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from eyespot._native.threads import parallel_stream
from eyespot.apps.teach.label_store import ClassList, LabelStore
from eyespot.apps.teach.model import TaughtModel
from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.io.sample import Sample

_SLICE_SECONDS, _SLICE_PICTURES = 0.25, 64
_LEADING = 300

Run = Callable[[Callable[[], Any]], Any]
"""Does a job, here or in another process, and gives its result."""


def _slice(
    model: TaughtModel, classes: ClassList, samples: Sequence[Sample]
) -> list[Detections | None]:
    """The detections in as many of the first samples as a moment allows; None if unreadable."""

    def find(sample: Sample) -> Detections | None:
        try:
            return model.find(sample, classes)[:_LEADING]
        except InputError:
            return None

    results, end = [], time.monotonic() + _SLICE_SECONDS
    for found in parallel_stream(find, samples):
        results.append(found)
        if time.monotonic() > end:
            break
    return results


class PoolScorer:
    """One model's view of some pictures.

    Attributes:
        waiting: the pictures yet to be looked at.
        worth: `rate(index, detections)` for the others. It is replaced, never changed.
    """

    def __init__(
        self, model: TaughtModel, pictures: Iterable[int], rate: Callable[[int, Detections], float]
    ) -> None:
        self.model, self.waiting, self._rate = model, list(pictures), rate
        self.worth: dict[int, float] = {}

    def advance(self, store: LabelStore, run: Run) -> None:
        batch = self.waiting[:_SLICE_PICTURES]
        samples, found = [store.pictures[index] for index in batch], []
        try:
            found = run(partial(_slice, self.model, store.classes, samples))
            pairs = zip(batch, found, strict=False)
            rated = {index: self._rate(index, each) for index, each in pairs if each is not None}
            self.worth = {**self.worth, **rated}
        finally:
            self.waiting = self.waiting[len(found or batch) :]

    def ranked(self) -> list[int]:
        """The pictures that are worth anything, best first."""
        worth = self.worth
        return sorted(filter(worth.get, worth), key=lambda index: -worth[index])
