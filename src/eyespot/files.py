"""Writing a file so that a crash or a full disk leaves the earlier one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PathLike = str | os.PathLike[str]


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
        scratch.replace(target)
    except BaseException as error:
        with suppress(OSError):
            scratch.unlink()
        if isinstance(error, OSError) and str(error.filename) == str(scratch):
            error.filename = os.fspath(path)
        raise
