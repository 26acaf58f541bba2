"""Open a cascade file. Programs often open one for every frame, so each is parsed only once."""

import hashlib
from functools import lru_cache
from pathlib import Path

from eyespot.methods.cascade.cascade import Cascade
from eyespot.methods.cascade.xml_reader import MAX_BYTES, read_cascade_xml


def open_cascade(path: Path) -> Cascade:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        return read_cascade_xml(path)
    return _cascade_with(hashlib.sha256(path.read_bytes()).hexdigest(), path)


@lru_cache(64)
def _cascade_with(digest: str, path: Path) -> Cascade:
    """The digest is part of the key, so that a file that has changed is read again."""
    return read_cascade_xml(path)
