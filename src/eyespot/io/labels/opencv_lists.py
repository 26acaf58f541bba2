"""OpenCV's lists: `picture count x y width height ...` a line, and backgrounds a line each."""

import re
from pathlib import Path

from eyespot.errors import LabelError
from eyespot.io.documents import read_lines
from eyespot.io.labels.listing import Box, Entry, Listing, from_corner, numbers, shown, whole
from eyespot.io.sources import PICTURE_SUFFIXES

NAME = "OpenCV"
# A path may hold spaces, so it ends at the picture's suffix.
_SUFFIXES = "|".join(suffix[1:] for suffix in sorted(PICTURE_SUFFIXES))
LINE = re.compile(rf"\"?(.+\.(?:{_SUFFIXES}))\"?(?:\s+([-\d].*))?", re.IGNORECASE)


def read(path: Path) -> Listing:
    """A list of either kind. The format names no class, so each box is an "object"."""
    entries = []
    for place, line in read_lines(path):
        if not (found := LINE.fullmatch(line)):
            raise LabelError(f"{place}: expected a picture's path and boxes, not {shown(line)}.")
        entries.append(Entry(place, found[1], _boxes((found[2] or "0").split(), place)))
        entries[-1].unboxed = not found[2]
    # Only in a list of backgrounds does a bare path say that nothing is there.
    if all(entry.unboxed for entry in entries):
        for entry in entries:
            entry.unboxed = False
    return Listing(NAME, path, [path], entries)


def _boxes(cells: list[str], place: str) -> list[Box]:
    count, values = whole(cells[0], "the count of boxes", place), numbers(cells[1:], "a box", place)
    if len(values) != 4 * count:
        raise LabelError(f"{place}: {count} boxes need {4 * count} numbers, not {len(values)}.")
    return [Box("object", from_corner(*values[at : at + 4])) for at in range(0, len(values), 4)]
