"""A disk cache of compiled kernels that is safe to ship.

An entry's name is a digest of all that went into it: the source of the kernel and of every helper
that it reaches, the constants that they read, the native layer, the library versions and the CPU.
Entries are written atomically and carry a checksum; a folder that cannot be written costs only
time. This is the only file that uses private names of Numba.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import compiler, config, serialize
from numba.core.caching import NullCache

from eyespot._native.target import VECTOR_BYTES

_UNUSED_SECONDS = 90 * 24 * 3600
_CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    if folder := os.environ.get("EYESPOT_CACHE"):
        return Path(folder) / "kernels"
    from platformdirs import user_cache_path

    return user_cache_path("eyespot") / "kernels"


@cache
def _file_digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


@cache
def _toolchain() -> bytes:
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = config.BOUNDSCHECK, int(config.OPT), VECTOR_BYTES
    layer = sorted(Path(__file__).parent.rglob("*.py"))
    return repr((versions, settings)).encode() + b"".join(_file_digest(str(p)) for p in layer)


def _ingredients(function: FunctionType, seen: set[FunctionType]) -> Iterator[bytes]:
    seen.add(function)
    yield _file_digest(function.__code__.co_filename)
    names = function.__code__.co_names
    values = [function.__globals__.get(name) for name in names]
    for module in [value for value in values if isinstance(value, ModuleType)]:
        values += [vars(module).get(name) for name in names if "eyespot" in module.__name__]
    for value in values:
        if isinstance(value, np.ndarray):
            yield value.tobytes()
        elif isinstance(value, int | float | tuple | np.generic):
            yield repr(value).encode()
        elif isinstance(value, numba.core.dispatcher.Dispatcher) and value.py_func not in seen:
            yield from _ingredients(value.py_func, seen)


class KernelCache(NullCache):
    def __init__(self, function: FunctionType, on_miss: Any) -> None:
        self._function = function
        self._on_miss = on_miss

    def attach(self, dispatcher: Any) -> None:
        dispatcher._cache = self

    def _path(self, signature: Any, codegen: Any) -> Path:
        members = [getattr(argument, "fields", None) for argument in signature]
        build = repr((signature, members, codegen.magic_tuple()))
        digest = hashlib.sha256(_toolchain() + build.encode())
        for ingredient in _ingredients(self._function, set()):
            digest.update(ingredient)
        name = f"{self._function.__module__}.{self._function.__name__}"
        return cache_folder() / f"{name}-{digest.hexdigest()[:24]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        path = self._path(signature, context.codegen())
        try:
            entry = path.read_bytes()
        except OSError:
            entry = b""
        checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            self._on_miss()
            return None
        with contextlib.suppress(OSError):
            path.touch()
        return compiler.CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            return
        path = self._path(signature, result.codegen)
        partial = path.with_name(f"partial-{os.urandom(8).hex()}")
        payload = serialize.dumps(result._reduce())
        with contextlib.suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            partial.write_bytes(hashlib.sha256(payload).digest() + payload)
            partial.replace(path)
            _prune(path.parent)


@cache
def _prune(folder: Path) -> None:
    """Once a process, drop the entries that nothing has loaded for a long time."""
    for pattern in ("eyespot.*-*", "partial-*"):
        for entry in folder.glob(pattern):
            if entry.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                entry.unlink(missing_ok=True)
