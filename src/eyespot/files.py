"""The one way to write a file: whole or not at all, and never over what the user still needs.

A writer declares its `FileKind` and calls `write_file`. A command that works long before it
writes calls `check_output` first, with its inputs.
"""

import errno
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from eyespot.errors import OutputError

PathLike = str | os.PathLike[str]
OVERWRITE_ADVICE = "Choose another place, or add --overwrite (in Python, overwrite=True)."
SCRATCH_PREFIX = ".partial-"
_END_BYTES = 2**16
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
_IN_USE = (5, 32)
"""Windows' ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION."""
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1.0, 2.0)


class FileKind(NamedTuple):
    """A kind of output. A file of the same kind is replaced unasked, and no other is.

    Attributes:
        name: what messages call it, with its article.
        suffixes: those that it may have, in lower case; none allows any.
        signature: a regular expression that is found in the first or last 64 KB of such a file,
            and in no file that a person or another program made. The default is found in none.
    """

    name: str
    suffixes: tuple[str, ...] = ()
    signature: bytes = rb"(?!)"

    def matches(self, path: PathLike) -> bool:
        with Path(path).open("rb") as file:
            start = file.read(_END_BYTES)
            file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, len(start)))
            return re.search(self.signature, start + file.read(), re.DOTALL) is not None


def expanded(path: PathLike) -> Path:
    """With the home folder for `~`. Unlike pathlib's, it lets a name such as `~a.jpg` stand."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def absolute(path: PathLike) -> Path:
    """The `expanded` path from the root, with links as they were named."""
    return Path(os.path.abspath(expanded(path)))  # noqa: PTH100


def identity(path: PathLike) -> tuple[int, int] | None:
    """What all names of one file share, links and letter case aside; None if there is no file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def refuse_inputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuse outputs that are inputs, under any name. Those are listed only if an output exists."""
    if existing := set(map(identity, outputs)) - {None}:
        for path in inputs:
            if identity(path) in existing:
                raise OutputError(f"{path} is an input, and cannot be an output as well.")


def check_output(
    path: PathLike, kind: FileKind, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()
) -> None:
    """Refuse a path that does not suit the kind, or where writing would destroy something.

    `overwrite` allows a file of another kind to be replaced, but never one of the `inputs`.
    """
    target = Path(path)
    if kind.suffixes and target.suffix.lower() not in kind.suffixes:
        choices = ", ".join(filter(None, kind.suffixes))
        raise OutputError(f"{path} cannot be written: {kind.name} ends in one of {choices}.")
    if identity(target) is None:
        folder = next(each for each in target.absolute().parents if identity(each))
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise OutputError(f"{path} cannot be written: {folder} is no folder that allows it.")
        return
    refuse_inputs([path], inputs)
    if not target.is_file():
        raise OutputError(f"{path} is a folder or a device, and {kind.name} is a file.")
    if not overwrite and target.stat().st_size and not kind.matches(target):
        raise OutputError(
            f"{path} is there already, and is not {kind.name} that eyespot wrote. "
            + OVERWRITE_ADVICE
        )


def write_file(
    path: PathLike, content: bytes, kind: FileKind, *, overwrite: bool = False, durable: bool = True
) -> None:
    """`check_output`, and then `replacing`.

    It takes bytes because libraries that write a file themselves may overlook a short write.
    """
    check_output(path, kind, overwrite=overwrite)
    with replacing(path, durable=durable) as scratch:
        scratch.write_bytes(content)


def _replace(scratch: Path, target: Path) -> None:
    """Make a finished file the target, with the permissions of the file that it replaces."""
    with suppress(OSError):  # There may be no such file, or a file system without permissions.
        shutil.copymode(target, scratch)
    for pause in _PAUSES:
        try:
            scratch.replace(target)
            return
        except PermissionError as error:
            # Windows refuses while another program, such as a virus scanner, has either file open.
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
            time.sleep(pause)
    scratch.replace(target)


@contextmanager
def naming_faults(path: PathLike) -> Iterator[None]:
    """Let a failure to write name the file that the user asked for."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise OutputError(f"{path} cannot be written: its name is too long.") from error
        unnamed = error.filename is None and error.errno in _NO_ROOM
        if unnamed or SCRATCH_PREFIX in str(error.filename):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise


@contextmanager
def replacing(path: PathLike, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes `path`'s place on success.

    Unless `durable`, it does not wait for the disk: a power cut, but no other failure, may then
    leave the file empty. That suits a file that can be made again, and that nothing counts on.
    """
    with naming_faults(path):
        target = Path(path).absolute()
        if target.is_symlink():
            target = target.resolve()
        if not target.is_file():
            if target.exists():
                raise OSError(f"{path} is a folder or a device, not a file that can be replaced.")
            target.parent.mkdir(parents=True, exist_ok=True)
        scratch = target.with_name(f"{SCRATCH_PREFIX}{os.urandom(6).hex()}{target.suffix}")
        try:
            yield scratch
            if durable:
                with scratch.open("r+b") as written:
                    os.fsync(written.fileno())
            _replace(scratch, target)
        except BaseException:
            with suppress(OSError):
                scratch.unlink()
            raise
