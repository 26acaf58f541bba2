"""Running models over samples for an evaluation, and knowing which samples they trained on."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from eyespot._native.threads import parallel_map, parallel_stream
from eyespot.errors import InputError
from eyespot.io.notes import Notes, counted
from eyespot.io.sample import Sample
from eyespot.io.sketches import are_copies

T = TypeVar("T")
_PROGRESS_SECONDS = 5


def answers(
    work: Callable[[Sample], T], samples: Sequence[Sample], notes: Notes
) -> Iterator[tuple[Sample, T]]:
    """Each sample with its result. One whose picture cannot be decoded is noted and passed over."""

    def attempt(sample: Sample) -> T | InputError:
        try:
            return work(sample)
        except InputError as error:
            # A picture's own fault names the picture; a wrong option would fail on them all.
            if sample.file is None or str(sample.file) not in str(error):
                raise
            return error

    told = time.monotonic()
    for index, result in enumerate(parallel_stream(attempt, samples)):
        if isinstance(result, InputError):
            notes.lose(str(result))
        else:
            yield samples[index], result
        if time.monotonic() - told > _PROGRESS_SECONDS:
            told = time.monotonic()
            logging.getLogger("eyespot").info(f"Scored {index + 1:,} of {len(samples):,} pictures.")
    if len(notes.unread) >= len(samples):
        raise InputError(f"There is no picture to score. {''.join(notes.unread[:1])}".strip())
    notes.tell()


def trained_on(
    samples: Sequence[Sample], fingerprints: np.ndarray | None, sketches: np.ndarray | None = None
) -> np.ndarray:
    """Which of the samples a model learned from: the same files, or copies saved again."""
    if fingerprints is None or not len(fingerprints):
        return np.zeros(len(samples), bool)
    own = parallel_map(lambda sample: sample.fingerprint, samples)
    seen = np.isin(np.array(own, np.uint64), fingerprints)
    if sketches is not None and not seen.all():
        rest = [samples[index] for index in np.flatnonzero(~seen).tolist()]
        seen[~seen] = are_copies(np.stack(parallel_map(lambda s: s.sketch, rest)), sketches)
    return seen


def leakage_note(who: str, seen: np.ndarray, figure: str, on_the_rest: float) -> tuple[str, ...]:
    """The sentence to put beside figures that rest on training pictures, if they do."""
    if not seen.any():
        return ()
    share = "all" if seen.all() else f"{seen.sum():,} of"
    note = (
        f"{who} was trained on {share} these {counted(len(seen), 'picture')}, "
        "so its figures are better than it will do on new ones."
    )
    return (note if seen.all() else f"{note} On the rest, {figure} is {on_the_rest:.3f}.",)
