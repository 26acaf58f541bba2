"""Which names are those of pictures, videos and cameras, and which of them a folder holds."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from eyespot.files import PathLike

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".gif", ".webp", ".avif"}
    | {".heic", ".heif", ".tif", ".tiff", ".bmp", ".dib", ".jp2", ".tga"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".ogv", ".3gp"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".mxf", ".y4m", ".vob", ".asf"}
    | {".h264", ".264", ".h265", ".265", ".hevc", ".m2v", ".mjpeg", ".mjpg", ".ivf"}
)
_SYSTEM_NAMES = frozenset(
    {"__macosx", "@eadir", "$recycle.bin", "system volume information", "thumbs.db", "desktop.ini"}
    | {"node_modules", "site-packages"}
)
_CAMERA = re.compile(r"\d|camera(:.+)?|/dev/video\d+")
_ADDRESS = re.compile(r"(rtsps?|rtmps?|https?|udp|srt)://.+", re.IGNORECASE)


def is_system_name(name: str) -> bool:
    """Whether a file or folder is hidden, or was left by an operating system or an installer."""
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def is_picture(path: PathLike) -> bool:
    """Whether the name is that of a picture."""
    return Path(path).suffix.lower() in PICTURE_SUFFIXES


def is_video(path: PathLike) -> bool:
    """Whether the name is that of a video."""
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def is_address(source: object) -> bool:
    """Whether this is the address of a network stream."""
    return isinstance(source, str) and bool(_ADDRESS.fullmatch(source))


def is_live(source: object) -> bool:
    """Whether this names a camera or a network stream. A file of the same name comes first."""
    if isinstance(source, int) or is_address(source):
        return True
    path = Path(str(source))
    return bool(_CAMERA.fullmatch(str(source))) and not (path.is_file() or path.is_dir())


def public_name(source: object) -> str:
    """The source as text, without the password or query that an address may hold."""
    if is_address(source):
        return re.sub(r"(?<=://).*@", "", str(source)).partition("?")[0]
    return f"camera:{source}" if is_live(source) and str(source).isdecimal() else str(source)


def find_pictures(folder: PathLike, *, recursive: bool = True) -> list[Path]:
    """The pictures in a folder and those below it, in the order of their paths."""
    return list(walk(folder, PICTURE_SUFFIXES, recursive=recursive))


def walk(
    folder: PathLike, suffixes: Collection[str], *, recursive: bool = True, strict: bool = True
) -> Iterator[Path]:
    """The files with one of `suffixes` in any letter case, one folder in memory at a time.

    Unless `strict`, a folder that cannot be listed is given as if it were a file, so that it fails
    in its turn and the walk goes on.
    """

    def below(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
        real = folder.resolve()
        if real in above:  # A link to a folder that holds it would never end.
            return
        try:
            with os.scandir(folder) as entries:
                found = sorted((e.name, e.is_dir()) for e in entries if not is_system_name(e.name))
        except OSError:
            if strict:
                raise
            yield folder
            return
        for name, is_folder in found:
            if is_folder and recursive:
                yield from below(folder / name, above | {real})
            elif not is_folder and name[name.rfind(".") :].lower() in suffixes:
                yield folder / name

    return below(Path(folder), frozenset())
