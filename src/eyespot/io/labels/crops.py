"""Crops: pictures that are all object or all background, told apart by folder or file name."""

import re
from collections.abc import Sequence
from pathlib import Path

from eyespot.io.labels.listing import FRACTIONS, Box, Entry
from eyespot.io.labels.splits import words

NAME = "crops"
_POSITIVE = {"pos", "positive", "positives"}
_NEGATIVE = {"neg", "negative", "negatives", "bg", "background", "backgrounds"}
_OPPOSITE = re.compile(r"(?:non|not|no)[-_ ]?(.+)", re.IGNORECASE)


def is_negative(name: str) -> bool:
    """Whether a file or folder's name says that it is background."""
    return name.lower() == "n" or not _NEGATIVE.isdisjoint(words(name))


def find_entries(root: Path, pictures: Sequence[Path]) -> list[Entry]:
    """An entry for each picture whose path, from the root's own name on, says what it is.

    `pos` and `neg` may stand in any name. A folder `non-cars` beside `cars` names the class too.
    """
    paths = [(root.name, *picture.parts[len(root.parts) : -1]) for picture in pictures]
    folders = {name.lower(): name for path in set(paths) for name in path}
    classes: dict[str, str | None] = {}
    for name in folders.values():
        if (found := _OPPOSITE.fullmatch(name)) and (other := folders.get(found[1].lower())):
            classes[name], classes[other] = None, other
    entries = []
    for picture, path in zip(pictures, paths, strict=True):
        # The deepest folder decides. A file's name counts only if it starts with the word.
        for name in (*reversed(path[1:]), "".join(words(picture.stem)[:1]), path[0]):
            positive = name.lower() == "p" or not _POSITIVE.isdisjoint(words(name))
            if name in classes or positive != is_negative(name):
                label = classes.get(name, "object" if positive else None)
                boxes = [Box(label, (0, 0, 1, 1))] if label else []
                entries.append(Entry(str(picture), picture, boxes, size=FRACTIONS))
                break
    return entries
