"""Checks, made before any work, that writing will destroy nothing."""

import re
from pathlib import Path

from eyespot.output.formats import FORMATS


def holds_results(path: Path) -> bool:
    """Whether a file is empty, or holds rows that one of the formats wrote."""
    with path.open("rb") as file:
        start = file.read(4096).decode(errors="replace")
    return not start or any(re.match(format.signature, start) for format in FORMATS.values())
