"""An index of pictures, kept in a folder of its own."""

import logging
import math
import os
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eyespot import cluster
from eyespot.apps.search.entries import Entries, stamp_of, view_of
from eyespot.apps.search.ranking import QUERY_AREA, Ranker, Result
from eyespot.apps.search.signatures import CONTENT_BYTES, content_signature
from eyespot.apps.search.store import PICTURES_PER_FILE, Store
from eyespot.errors import EyespotWarning, InputError
from eyespot.features.backbone import weights_or_warning
from eyespot.features.embedding import Embedder
from eyespot.files import PathLike
from eyespot.io.images import ImageLike, as_pixels, image_size, read_pixels
from eyespot.io.notes import counted
from eyespot.io.sources import find_pictures

WAYS = ("likeness", "pattern", "content", "colour", "shape")

MOST_PICTURES = 500_000

_SAVE_SECONDS = 10
_WITHOUT_WEIGHTS = (
    "Indexing without the pretrained features, so a search finds the same object or scene, but "
    "not others of its kind. A later update adds them."
)


class Update(NamedTuple):
    """What `SearchIndex.update` did. A changed picture is both removed and added."""

    added: int
    removed: int
    failed: tuple[Path, ...]


class SearchIndex:
    """Opens the index in `folder`; the first `update` creates it."""

    def __init__(self, folder: PathLike) -> None:
        self._store = Store(Path(folder))
        self._loaded: Ranker | None = None

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def paths(self) -> tuple[str, ...]:
        """The absolute path of every picture."""
        ranker = self._ranker()
        return ranker.entries.paths if ranker else ()

    def update(
        self,
        *sources: PathLike,
        scheduler: str | None = None,
        processes: bool = False,
        pretrained: bool = True,
    ) -> Update:
        """Bring the index in line with these folders and pictures, reading only what is new.

        Work is saved every few seconds, so a second call continues one that was interrupted.
        `scheduler` is the address of a Dask cluster whose workers see the same paths.
        `processes` uses a process for each core, which is quicker than threads on many cores.
        Without `pretrained`, an index that holds no backbone gets none, and knows no content.
        """
        present, folders = _survey(sources)
        known: set[str] = set()

        def stays(path: str, stamp: tuple[int, ...]) -> bool:
            gone = path not in present and path.startswith(folders)
            if gone or path in known or present.get(path, stamp) != stamp:
                return False
            known.add(path)
            return True

        with cluster.connect(scheduler):
            self._loaded, removed = None, self._store.prune(stays)
            new = [path for path in present if path not in known]
            if len(known) + len(new) > MOST_PICTURES:
                raise InputError(f"An index holds at most {MOST_PICTURES:,} pictures.")
            embedder = self._store.embedder() or (self._new_embedder() if pretrained else None)
            failed = self._add(new, embedder, processes)
            ranker = self._ranker(save_cells=True)
            if embedder and ranker and ranker.entries.without_content:
                self._add_contents(ranker.entries, embedder, processes)
        return Update(len(new) - len(failed), removed, failed)

    def query(
        self,
        image: ImageLike,
        *,
        by: str = "likeness",
        box: Sequence[float] | None = None,
        count: int = 10,
        bgr: bool = False,
    ) -> list[Result]:
        """The pictures most like this one, best first.

        Args:
            by: "pattern" for the same object or scene, "content" for others of its kind,
                "likeness" for the one and then the other, "colour", or "shape" for the layout.
            box: left, top, right and bottom of the part to look for.
            count: the most results.
        """
        if by not in WAYS:
            raise InputError(f"Cannot search by {by!r}. Choose from: {', '.join(WAYS)}.")
        if count < 1:
            raise InputError(f"count must be at least 1, not {count}.")
        if box is None and isinstance(image, str | os.PathLike):
            pixels = read_pixels(image, math.sqrt(QUERY_AREA / math.prod(image_size(image))))
        else:
            pixels = cropped(as_pixels(image, bgr=bgr), box)
        if (ranker := self._ranker()) is None:
            raise InputError(f"There is no index in {self._store.folder} yet.")
        if by == "content":
            _check_contents(ranker)
        results: list[Result] = getattr(ranker, f"by_{by}")(pixels, count)
        return results

    def _ranker(self, *, save_cells: bool = False) -> Ranker | None:
        if self._loaded is None and (content := self._store.read(save_cells=save_cells)):
            self._loaded = Ranker(*content, self._store.embedder())
        return self._loaded

    def _new_embedder(self) -> Embedder | None:
        if not (weights := weights_or_warning(_WITHOUT_WEIGHTS)):
            return None
        embedder = Embedder.from_weights(weights)
        self._store.keep_embedder(embedder)
        return embedder

    def _add_contents(self, entries: Entries, embedder: Embedder, processes: bool) -> None:
        """For the pictures that were indexed without the backbone."""
        paths = [entries.paths[row] for row in entries.without_content]
        logging.getLogger("eyespot").info("Adding the content of %d earlier pictures.", len(paths))
        self._loaded = None
        self._store.fill_contents(cluster.spread(_content, embedder, paths, processes=processes))

    def _add(
        self, paths: list[str], embedder: Embedder | None, processes: bool
    ) -> tuple[Path, ...]:
        failed, waiting, saved = [], [], time.monotonic()
        results = cluster.spread(_entries_or_reason, embedder, paths, processes=processes)
        for done, (path, result) in enumerate(zip(paths, results, strict=True), 1):
            if isinstance(result, str):
                failed.append(Path(path))
                warnings.warn(f"Left out of the index: {result}", EyespotWarning, stacklevel=3)
            else:
                waiting.append(result)
            due = len(waiting) == PICTURES_PER_FILE or time.monotonic() - saved > _SAVE_SECONDS
            if due or done == len(paths):
                self._store.append(waiting)
                waiting, saved = [], time.monotonic()
                logging.getLogger("eyespot").info("Indexed %d of %d pictures.", done, len(paths))
        return tuple(failed)


def cropped(pixels: np.ndarray, box: Sequence[float] | None) -> np.ndarray:
    """The part of a picture within left, top, right and bottom; all of it for None."""
    if box is None:
        return pixels
    if len(box) == 4 and np.isfinite(box).all():
        left, top, right, bottom = (max(round(edge), 0) for edge in box)
        if (part := pixels[top:bottom, left:right]).size:
            return np.ascontiguousarray(part)
    raise InputError(f"box must be left, top, right and bottom within the picture, not {box}.")


def _survey(sources: Sequence[PathLike]) -> tuple[dict[str, tuple[int, int]], tuple[str, ...]]:
    """The stamp of every picture by its path, and the prefixes of the folders that hold them."""
    files: list[str] = []
    folders: list[str] = []
    for source in (Path(each).resolve() for each in sources):
        found = find_pictures(source) if source.is_dir() else [source] * source.is_file()
        # A drive that is not mounted looks like an empty folder, and must not empty the index.
        if not found:
            raise InputError(f"There are no pictures at {source}.")
        files += map(str, found)
        folders += [str(source).rstrip(os.sep) + os.sep] * source.is_dir()
    stamps = {file: stamp_of(file) if Path(file).exists() else (0, 0) for file in files}
    return stamps, tuple(folders)


def _check_contents(ranker: Ranker) -> None:
    remedy = "Update the index while the pretrained weights can be had."
    if ranker.embedder is None:
        raise InputError(f"This index cannot be searched by content. {remedy}")
    if lacking := len(ranker.entries.without_content):
        note = f"The content of {counted(lacking, 'picture')} is not known. {remedy}"
        warnings.warn(note, EyespotWarning, stacklevel=3)


def _content(embedder: Embedder, path: str) -> np.ndarray:
    """Zeros for a picture that is out of reach, as on a drive that is not mounted."""
    try:
        return content_signature(view_of(path), embedder)
    except (InputError, OSError):
        return np.zeros(CONTENT_BYTES, np.uint8)


def _entries_or_reason(embedder: Embedder | None, path: str) -> Entries | str:
    try:
        return Entries.of_file(path, embedder)
    except (InputError, OSError) as error:
        return str(error)
