"""Writing a file so that a crash or a full disk leaves the earlier one whole."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PathLike = str | os.PathLike[str]
_NO_ROOM = (errno.ENOSPC, errno.EFBIG)
_IN_USE = (5, 32)
"""Windows' ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION."""
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1.0, 2.0)


def expanded(path: PathLike) -> Path:
    """With the home folder for `~`. Unlike pathlib's, it lets a name such as `~a.jpg` stand."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def absolute(path: PathLike) -> Path:
    """The `expanded` path from the root, with links as they were named."""
    return Path(os.path.abspath(expanded(path)))  # noqa: PTH100


def _replace(scratch: Path, target: Path) -> None:
    """Windows refuses while another program, such as a virus scanner, has either file open."""
    for pause in _PAUSES:
        try:
            scratch.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
            time.sleep(pause)
    scratch.replace(target)


@contextmanager
def replacing(path: PathLike, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes `path`'s place on success.

    Unless `durable`, it does not wait for the disk: a power cut, but no other failure, may then
    leave the file empty. That suits a file that can be made again, and that nothing counts on.
    """
    target = Path(path).absolute()
    if target.is_symlink():
        target = target.resolve()
    if not target.is_file():
        if target.exists():
            raise OSError(f"{path} is a folder or a device, not a file that can be replaced.")
        target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{os.urandom(6).hex()}{target.suffix}")
    try:
        yield scratch
        if durable:
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
        _replace(scratch, target)
    except BaseException as error:
        with suppress(OSError):
            scratch.unlink()
        if isinstance(error, OSError) and (
            str(error.filename) == str(scratch) or error.errno in _NO_ROOM
        ):
            error.filename = os.fspath(path)
        raise
