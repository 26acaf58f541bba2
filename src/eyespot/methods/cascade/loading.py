"""Open a cascade file, reading its XML only the first time that its content is seen."""

import contextlib
import hashlib
from functools import lru_cache
from pathlib import Path

import eyespot
from eyespot import storage
from eyespot._native.cache import cache_folder
from eyespot.errors import ModelError, OutputError
from eyespot.methods.cascade.cascade import Cascade
from eyespot.methods.cascade.xml_reader import MAX_BYTES, read_cascade_xml

_WORTH_KEEPING = 10_000
"""Bytes of XML from which a parsed copy on disk is quicker to read."""


def open_cascade(path: Path) -> Cascade:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        return read_cascade_xml(path)
    return _cascade_with(hashlib.sha256(path.read_bytes()).hexdigest(), path)


@lru_cache(64)
def _cascade_with(digest: str, path: Path) -> Cascade:
    copy = cache_folder().with_name("parsed") / f"{digest}-{eyespot.__version__}.safetensors"
    with contextlib.suppress(ModelError):
        return storage.load(copy, Cascade)
    cascade = read_cascade_xml(path)
    content = path.read_bytes()
    if len(content) >= _WORTH_KEEPING and hashlib.sha256(content).hexdigest() == digest:
        with contextlib.suppress(OSError, OutputError):
            cascade.save(copy, overwrite=True)
    return cascade
