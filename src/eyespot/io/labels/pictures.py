"""Finding the pictures that labels name, after the set has moved between folders and systems."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from eyespot.errors import LabelError
from eyespot.io.labels.splits import is_generic, split_of
from eyespot.io.sources import PICTURE_SUFFIXES, VIDEO_SUFFIXES, is_system_name

Parts = Sequence[str]
Index = dict[str, list[tuple[Path, str]]]
_MEDIA = PICTURE_SUFFIXES | VIDEO_SUFFIXES
_USUAL_FOLDERS = {"images", "jpegimages", "img", "imgs", "photos", "pictures"}
_MOST_CLIMBED = 3
_UPLOADED = re.compile(r"([0-9a-f]{8})(?:-|__)(.+)")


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


def original_names(names: Iterable[str]) -> dict[str, str]:
    """Each name that Label Studio gave eight hexadecimal digits on upload, without them.

    Where all such digits are decimal, they are dates.
    """
    found = {name: match for name in names if (match := _UPLOADED.fullmatch(name))}
    hashed = not all(match[1].isdecimal() for match in found.values())
    return {name: match[2] for name, match in found.items() if hashed}


def _fold(name: str) -> str:
    return name.lower() if name.isascii() else unicodedata.normalize("NFKC", name).casefold()


def _unnumbered(name: str) -> str:
    """A name with a mark for each number in it; nothing if it has no number or no letter."""
    plain = re.sub(r"\d+", "#", _fold(name))
    return plain if "#" in plain and any(map(str.isalpha, plain)) else ""


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()


def _stem(name: str) -> str:
    return _fold(name.rpartition(".")[0] if _suffix(name) in _MEDIA else name)


class Folders:
    """Looks names up as Windows and macOS do, in any letter case, and lists each folder once.

    Args:
        given: the folder that the user named. If it holds pictures, none outside it is taken by
            its name alone.
    """

    def __init__(self, given: Path | None = None) -> None:
        self.given = given
        self._listed: dict[Path, tuple[set[str], dict[str, str]]] = {}
        self._indexes: dict[Path, Index] = {}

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

    def index(self, root: Path) -> Index:
        """The folder and name of the pictures and videos at any depth, by their folded stems."""
        if root not in self._indexes:
            index = self._indexes[root] = defaultdict(list)
            seen = set()
            for top, inner, names in os.walk(root, followlinks=True):
                place = Path(top)
                # A link to a folder that was already seen could go round for ever.
                if (real := place.resolve()) in seen:
                    inner[:] = names[:] = []
                seen.add(real)
                inner[:] = sorted(name for name in inner if not is_system_name(name))
                for name in names:
                    if _suffix(name) in _MEDIA and not is_system_name(name):
                        index[_stem(name)].append((place, name))
        return self._indexes[root]


def _shared_folders(place: Parts, written: Parts) -> int:
    """How many of the last folders of two paths have the same names."""
    pairs = zip(reversed(place), reversed(written), strict=False)
    return [*(_fold(ours) == _fold(theirs) for ours, theirs in pairs), False].index(False)


def _without_rivals(found: dict[str, Path]) -> dict[str, Path]:
    """Without the matches that the other written paths speak against.

    The absent `day1/a.png` is not `day2/a.png` if that is named too, or if `day2` is.
    """
    written = {text: tuple(part for part in parts_of(text) if part != "..") for text in found}
    shared = {text: _shared_folders(found[text].parts[:-1], written[text][:-1]) for text in found}
    owned = {(found[text].parent, written[text][:-2]) for text in found if shared[text]}
    claims: dict[Path, list[str]] = defaultdict(list)
    for text, path in found.items():
        if shared[text] or len(written[text]) < 2 or (path.parent, written[text][:-2]) not in owned:
            claims[path].append(text)
    kept = set()
    for texts in claims.values():
        most = max(shared[text] for text in texts)
        best = [written[text][:-1] for text in texts if shared[text] == most]
        for text in texts:
            ours = written[text][:-1]
            if all(_shared_folders(ours, own) == min(len(ours), len(own)) for own in best):
                kept.add(text)
    return {text: path for text, path in found.items() if text in kept}


class Finder:
    """Finds the files that one label file names.

    Names that were written with one folder are all sought in one place, so a missing picture is
    never replaced by a namesake from elsewhere. Messages speak of `named_in`, or else `origin`.
    """

    def __init__(
        self, origin: Path, split: str | None, folders: Folders, *, named_in: Path | None = None
    ) -> None:
        self._origin, self._split, self._folders = named_in or origin, split, folders
        self._base = origin if origin.is_dir() else origin.parent
        self._hints = {_fold(part) for part in (*self._base.parts[-3:], origin.stem)}

    def find(self, written: Sequence[str]) -> dict[str, Path]:
        """The file of each written path that has one."""
        paths = {text: parts for text in written if (parts := parts_of(text))}
        found = self._find(paths)
        lost = {text: parts for text, parts in paths.items() if text not in found}
        if originals := original_names(parts[-1] for parts in lost.values()):
            renamed = {
                text: [*parts[:-1], originals[parts[-1]]]
                for text, parts in lost.items()
                if parts[-1] in originals
            }
            more = self._find(renamed)
            # Two uploads of one name are different pictures, and neither is known to be this one.
            claims = Counter([*found.values(), *more.values()])
            found |= {text: path for text, path in more.items() if claims[path] == 1}
        return found

    def _find(self, paths: dict[str, list[str]]) -> dict[str, Path]:
        groups: dict[Parts, dict[str, str]] = defaultdict(dict)
        for text, parts in paths.items():
            groups[tuple(parts[:-1])][text] = parts[-1]
        found: dict[str, Path] = {}
        for folder, names in groups.items():
            hits = next(filter(None, self._attempts(folder, names)), {})
            # Where most have their written suffix, the rest may still have been converted.
            places = {path.parent for path in hits.values()} if len(hits) < len(names) else set()
            for place in sorted(places):
                rest = {text: name for text, name in names.items() if text not in hits}
                hits |= self._search(place, folder, rest, exact=False, deep=False)
            found |= hits
        return _without_rivals(found) if len(groups) > 1 else found

    def _attempts(self, folder: Parts, names: dict[str, str]) -> Iterator[dict[str, Path]]:
        base = self._base
        yield self._inside(self._folders.follow(base, folder), names)
        yield self._search(base, folder, names, exact=True, shared=len(folder))
        for anchor in (base.parent, base.parent.parent, Path.cwd()) if folder else ():
            yield self._inside(self._folders.follow(anchor, folder), names)
        for root in self._roots():
            for exact in (True, False):
                yield self._search(root, folder, names, exact=exact)

    def _roots(self) -> Iterator[Path]:
        """The folders below which a picture is sought by its name alone, the nearest first."""
        given, folder = self._folders.given, self._base
        yield folder
        for climbed in range(_MOST_CLIMBED):
            # A folder such as `annotations/train` is part of a set whose own folder lies higher.
            generic, empty = is_generic(folder.name), not self._folders.index(folder)
            if not (generic or empty) or (folder == given and not empty):
                return
            inside = given is not None and folder.parent.is_relative_to(given)
            if generic or inside:
                yield folder.parent
            elif climbed:
                return
            else:
                beside = (self._folders.file(folder.parent, name) for name in _USUAL_FOLDERS)
                yield from sorted(filter(None, beside))
                if not is_generic(folder.parent.name):
                    return
            folder = folder.parent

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
        deep: bool = True,
    ) -> dict[str, Path]:
        """Each name's best match below the root that ends with `shared` of the written folders."""
        hits, index = {}, self._folders.index(root)
        merits = cache(lambda place: self._merit(place, folder))
        for text, name in names.items():
            ranked = sorted(
                ((*merit, real == name), place, real)
                for place, real in index.get(_stem(name), ())
                if (not exact or real == name or _fold(real) == _fold(name))
                and (deep or place == root)
                and (merit := merits(place))
                and merit[0] >= shared
            )
            if len(ranked) > 1 and ranked[-1][0] == ranked[-2][0]:
                rivals = " or ".join(str(place / real) for _, place, real in ranked[-2:])
                raise LabelError(
                    f"{self._origin} names {text!r}, which may be {rivals}. "
                    "Write its full name and folder, or move one of the two away."
                )
            if ranked:
                hits[text] = ranked[-1][1] / ranked[-1][2]
        return hits

    def _merit(self, place: Path, folder: Parts) -> tuple[int, ...] | None:
        """How well a folder suits the written one and the label file; None if it cannot be it."""
        parts = [_fold(part) for part in place.parts]
        shared = _shared_folders(parts, folder)
        if folder and not shared and _unnumbered(folder[-1]) == _unnumbered(place.name) != "":
            return None  # Such as day1 and day2.
        split = split_of(*place.parts[-2:], strict=True)
        # Validation pictures are often picked from the training folder, but never the reverse.
        if self._split and split not in (None, "train", self._split) and not shared:
            return None
        return (
            shared,
            split == self._split,
            place == self._base,
            len(self._hints.intersection(parts[-2:])),
            not _USUAL_FOLDERS.isdisjoint(parts[-2:]),
        )
