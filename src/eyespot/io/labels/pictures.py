"""Finding the pictures that labels name, after the set has moved between folders and systems."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from eyespot.errors import LabelError
from eyespot.io.labels.splits import is_generic, split_of
from eyespot.io.sources import PICTURE_SUFFIXES, VIDEO_SUFFIXES, is_system_name, walk

Parts = Sequence[str]
_MEDIA = PICTURE_SUFFIXES | VIDEO_SUFFIXES
_USUAL_FOLDERS = {"images", "jpegimages", "img", "imgs", "photos", "pictures"}


def parts_of(written: str) -> list[str]:
    """A path's parts, whichever system wrote it. "/" comes first if it starts at the root."""
    text = written.strip().replace("\\", "/").replace("\0", "")
    parts = [part for part in text.split("/") if part not in ("", ".")]
    return ["/", *parts] if text.startswith("/") else parts


def twin_name(label_file: Path, written: str) -> str:
    """The likeliest name of a label file's picture: files get renamed, and their text stays."""
    suffix = "." + written.rpartition(".")[2]
    known = suffix.lower() in PICTURE_SUFFIXES and not label_file.stem.endswith(suffix)
    return label_file.stem + suffix if known else label_file.stem


def _fold(name: str) -> str:
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def _stem(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return _fold(stem if f".{suffix.lower()}" in _MEDIA else name)


class Folders:
    """Looks names up as Windows and macOS do, in any letter case, and lists each folder once."""

    def __init__(self) -> None:
        self._listed: dict[Path, tuple[set[str], dict[str, str]]] = {}
        self._indexes: dict[Path, dict[str, list[Path]]] = {}

    def _listing(self, folder: Path) -> tuple[set[str], dict[str, str]]:
        if (listing := self._listed.get(folder)) is None:
            try:
                names = sorted(os.listdir(folder))  # noqa: PTH208
            except OSError:
                names = []
            listing = self._listed[folder] = {*names}, {_fold(name): name for name in names}
        return listing

    def names(self, folder: Path) -> list[str]:
        return sorted(name for name in self._listing(folder)[0] if not is_system_name(name))

    def file(self, folder: Path, name: str) -> Path | None:
        """The folder's file or folder of that name."""
        exact, folded = self._listing(folder)
        real = name if name in exact else folded.get(_fold(name))
        return folder / real if real else None

    def follow(self, start: Path, parts: Parts) -> Path | None:
        """Where a written path leads from a folder, if it leads anywhere."""
        path: Path | None = start
        for index, part in enumerate(parts):
            if path is None:
                break
            if index == 0 and (part == "/" or (len(part) == 2 and Path(part).drive)):
                path = Path(part.rstrip("/") + "/")
            elif part == "..":
                path = path.parent
            else:
                # A folder may be entered even where the one above it may not be listed.
                entered = os.path.isdir(path / part)  # noqa: PTH112
                path = path / part if entered else self.file(path, part)
        return path

    def below(self, root: Path, name: str) -> list[Path]:
        """The pictures and videos at any depth that have this name but for its suffix."""
        if root not in self._indexes:
            self._indexes[root] = defaultdict(list)
            try:
                for path in walk(root, _MEDIA):
                    self._indexes[root][_stem(path.name)].append(path)
            except PermissionError:
                pass
        return self._indexes[root].get(_stem(name), [])


class Finder:
    """Finds the files that one label file names.

    Names that were written with one folder are all sought in one place, so a missing picture is
    never replaced by a namesake from elsewhere.
    """

    def __init__(self, origin: Path, split: str | None, folders: Folders) -> None:
        self._origin, self._split, self._folders = origin, split, folders
        self._base = origin if origin.is_dir() else origin.parent
        self._hints = {_fold(part) for part in (*self._base.parts[-3:], origin.stem)}
        self._merits: dict[tuple[Path, Parts], tuple[int, ...] | None] = {}

    def find(self, written: Sequence[str]) -> dict[str, Path]:
        """The file of each written path that has one."""
        groups: dict[Parts, dict[str, str]] = defaultdict(dict)
        for text in written:
            if parts := parts_of(text):
                groups[tuple(parts[:-1])][text] = parts[-1]
        found: dict[str, Path] = {}
        for folder, names in groups.items():
            hits = next(filter(None, self._attempts(folder, names)), {})
            # Where most have their written suffix, the rest may still have been converted.
            places = {path.parent for path in hits.values()} if len(hits) < len(names) else set()
            for place in sorted(places):
                rest = {text: name for text, name in names.items() if text not in hits}
                hits |= self._search(place, folder, rest, exact=False, depth=1)
            found |= hits
        return found

    def _attempts(self, folder: Parts, names: dict[str, str]) -> Iterator[dict[str, Path]]:
        base = self._base
        yield self._inside(self._folders.follow(base, folder), names)
        yield self._search(base, folder, names, exact=True, shared=len(folder))
        for anchor in (base.parent, base.parent.parent, Path.cwd()) if folder else ():
            yield self._inside(self._folders.follow(anchor, folder), names)
        # From a folder such as `annotations/train`, the set's own folder lies higher up.
        above = [each.parent for each in (base, *base.parents[:2]) if is_generic(each.name)]
        for root in (base, *above):
            for exact in (True, False):
                yield self._search(root, folder, names, exact=exact)

    def _inside(self, folder: Path | None, names: dict[str, str]) -> dict[str, Path]:
        paths = (
            (text, folder and self._folders.file(folder, name)) for text, name in names.items()
        )
        return {text: path for text, path in paths if path}

    def _search(
        self,
        root: Path,
        folder: Parts,
        names: dict[str, str],
        *,
        exact: bool,
        shared: int = 0,
        depth: int | None = None,
    ) -> dict[str, Path]:
        """Each name's best match below the root that ends with `shared` of the written folders."""
        hits = {}
        for text, name in names.items():
            ranked = sorted(
                ((*merit, path.name == name), path)
                for path in self._folders.below(root, name)
                if (not exact or _fold(path.name) == _fold(name))
                and (depth is None or len(path.parts) - len(root.parts) <= depth)
                and (merit := self._merit(path.parent, folder))
                and merit[0] >= shared
            )
            if len(ranked) > 1 and ranked[-1][0] == ranked[-2][0]:
                raise LabelError(
                    f"{self._origin} names {text!r}, which may be {ranked[-2][1]} or "
                    f"{ranked[-1][1]}. Write its full name and folder, or move one of the two away."
                )
            if ranked:
                hits[text] = ranked[-1][1]
        return hits

    def _merit(self, place: Path, folder: Parts) -> tuple[int, ...] | None:
        """How well a folder suits the written one and the label file; None if it cannot be it."""
        if (place, folder) not in self._merits:
            parts = [_fold(part) for part in place.parts]
            pairs = zip(reversed(parts), reversed(folder), strict=False)
            shared = [*(ours == _fold(theirs) for ours, theirs in pairs), False].index(False)
            split = split_of(*place.parts[-2:], strict=True)
            # Validation pictures are often picked from the training folder, but never the reverse.
            foreign = self._split and split not in (None, "train", self._split) and not shared
            self._merits[place, folder] = None if foreign else (
                shared,
                split == self._split,
                place == self._base,
                len(self._hints.intersection(parts[-2:])),
                not _USUAL_FOLDERS.isdisjoint(parts[-2:]),
            )  # fmt: skip
        return self._merits[place, folder]
