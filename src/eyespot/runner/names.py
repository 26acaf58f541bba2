"""Where each input's outputs go: apart from all others, and never outside their folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from eyespot.runner.inputs import InputKind, Inputs, Item

# What some file system forbids or gives a meaning to, and the escape character itself.
_UNSAFE = re.compile(
    r'[<>:"/\\|?*%\x00-\x1f]|^[. ]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)$).', re.I
)
# The file that lists the classes beside YOLO labels.
CLASS_LIST = "classes"


def safe_name(text: str) -> str:
    """Any text as the name of one file or folder. Different texts give different names."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", text) or "%"


def with_stems(inputs: Inputs) -> Iterator[Item]:
    """The inputs, each with a `stem` of its own: its path below the folder common to all.

    The suffix is left off, unless two files differ by that alone.
    """
    anchors = inputs.anchors()
    drives = {anchor.anchor for anchor in anchors}
    depth = len(Path(os.path.commonpath(anchors)).parts) if len(drives) == 1 else 0
    taken: dict[tuple[str, ...], set[str]] = {(): {CLASS_LIST}}
    for item in inputs:
        if item.kind is InputKind.LIVE:
            yield item._replace(stem=safe_name(item.name.replace(":", "-")))
            continue
        path = Path(item.path)
        folder = path.parts[depth:-1] if depth else (safe_name(path.drive), *path.parts[1:-1])
        stem = path.stem
        if item.sample:
            folder, stem = (*folder, path.name), f"{item.sample.frame:06}"
        key = tuple(part.casefold() for part in folder)
        names, number = taken.setdefault(key, set()), 1
        while stem.casefold() in names:
            stem, number = path.name if number == 1 else f"{path.name}.{number}", number + 1
        names.add(stem.casefold())
        yield item._replace(stem=str(Path(*folder, stem)))
