"""What a run that blurs says at its end."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from eyespot.detections import Detections
from eyespot.io.notes import counted
from eyespot.output.formats import printable
from eyespot.runner.progress import Tally

_SURE, _DOUBTFUL, _GIVEN = "sure", "doubtful", "given"
_ADVICE = (
    "Look over the blurred copies before you share them: no detector finds everything, and "
    "clothes, places and sound still tell who is who. Add what was missed with --boxes."
)


def hidden_counts(found: Detections, threshold: float | np.ndarray, given: int) -> dict[str, int]:
    """For one picture or frame. `threshold` is the model's usual one."""
    sure = int(found.reaches(threshold).sum())
    return {_SURE: sure, _DOUBTFUL: len(found) - sure, _GIVEN: given}


def remark(counts: Mapping[str, int]) -> str | None:
    """Why an input with these counts deserves a closer look, if it does."""
    if counts.get(_SURE) or counts.get(_GIVEN):
        return None
    return "Only doubtful boxes were hidden" if counts.get(_DOUBTFUL) else "Nothing was hidden"


def closing_lines(tally: Tally, thing: str) -> Iterator[str]:
    """`thing` is the word for one of the objects."""
    counts = Counter(tally.counts)
    parts = [counted(counts[_SURE], thing)]
    parts += [counted(counts[kind], f"{kind} box") for kind in (_DOUBTFUL, _GIVEN) if counts[kind]]
    anew = ", counting each frame anew" if tally.frames else ""
    yield f"Hid {' and '.join(parts)}{anew}."
    for text, names in sorted(tally.remarks.items()):
        yield f"{text} in {counted(len(names), 'file')}:"
        yield from (f"  {printable(name)}" for name in names)
    yield _ADVICE
