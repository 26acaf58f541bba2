"""Checks, made before any work, that writing will destroy nothing."""

import re
from collections.abc import Iterable
from pathlib import Path

from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.output.formats import FORMATS


def identity(path: PathLike) -> tuple[int, int] | None:
    """What all names of one file share, links and letter case aside; None if there is no file."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def refuse_inputs(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse an output that is one of the inputs, under whatever name."""
    refuse_any_input([output], inputs)


def refuse_any_input(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """`refuse_inputs` for many outputs. The inputs are looked at only if an output exists."""
    if existing := set(map(identity, outputs)) - {None}:
        for path in inputs:
            if identity(path) in existing:
                raise InputError(f"{path} is an input, and cannot be an output as well.")


def holds_results(path: Path) -> bool:
    """Whether a file is empty, or holds rows that one of the formats wrote."""
    with path.open("rb") as file:
        start = file.read(4096).decode(errors="replace")
    return not start or any(re.match(format.signature, start) for format in FORMATS.values())
