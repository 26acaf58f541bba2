"""An index's folder: numbered files of entries, the cells of their codes, and the backbone.

Every file is replaced whole, and no file of entries depends on another, so the folder is valid
whenever an update stops. The cells only save time: what they lack is worked out on opening.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from eyespot import storage
from eyespot.apps.search.entries import Entries
from eyespot.apps.search.signatures import CONTENT_BYTES
from eyespot.errors import InputError, ModelError
from eyespot.features.embedding import Embedder
from eyespot.io.sources import is_system_name
from eyespot.learn.vocabulary import Vocabulary
from eyespot.methods.instances.index import Cells

PICTURES_PER_FILE = 256

_ENTRIES = "entries-" + "[0-9]" * 6 + ".safetensors"
_CELLS = "cells.safetensors"
_EMBEDDER = "backbone.safetensors"
_ABANDONED_SECONDS = 3600


@dataclass(frozen=True, eq=False)
class _Filing(storage.Stored, kind="search-cells"):
    """The words of each file's codes, by the `key` of its entries."""

    vocabulary: Vocabulary
    words: dict[str, np.ndarray]


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if folder.exists() and not (folder.is_dir() and (self._files() or self._is_empty())):
            raise InputError(f"{folder} is not a search index. Name an index, or a new folder.")

    def parts(self) -> Iterator[Entries]:
        return (storage.load(file, Entries) for file in self._files())

    def embedder(self) -> Embedder | None:
        """The one that made the entries' `contents`, and so must make a query's."""
        if not (path := self.folder / _EMBEDDER).exists():
            return None
        embedder = storage.load(path, Embedder)
        storage.require(len(embedder.steps) == CONTENT_BYTES, f"{path} is another backbone")
        return embedder

    def keep_embedder(self, embedder: Embedder) -> None:
        embedder.save(self.folder / _EMBEDDER, overwrite=True)

    def fill_contents(self, contents: Iterator[np.ndarray]) -> None:
        """Take a signature for each picture `without_content`, in the order of `parts`."""
        for file, part in zip(self._files(), self.parts(), strict=True):
            rows = part.content_rows.copy()
            for row in part.without_content:
                rows[row] = next(contents)
            if rows[part.without_content].any():
                replace(part, contents=rows).save(file, overwrite=True)

    def prune(self, stays: Callable[[str, tuple[int, ...]], bool]) -> int:
        """Drop each picture whose path and stamp `stays` refuses; gives the number dropped."""
        dropped = 0
        for file, part in zip(self._files(), self.parts(), strict=True):
            rows = np.array(list(map(stays, part.paths, map(tuple, part.stamps.tolist()))), bool)
            dropped += int((~rows).sum())
            if not rows.all():
                part.keep(rows).save(file, overwrite=True)
        for leftover in self.folder.glob(".partial-*.safetensors"):
            if time.time() - leftover.stat().st_mtime > _ABANDONED_SECONDS:
                leftover.unlink()
        return dropped

    def append(self, pictures: Sequence[Entries]) -> None:
        """Add entries of one picture each, filling up the last file before beginning another."""
        files, number, held = self._files(), 0, []
        if files:
            number, held = int(files[-1].stem[-6:]), [storage.load(files[-1], Entries)]
        while pictures:
            room = max(PICTURES_PER_FILE - sum(map(len, held)), 0)
            if room:
                file = self.folder / f"entries-{number:06}.safetensors"
                Entries.join([*held, *pictures[:room]]).save(file, overwrite=True)
            number, held, pictures = number + 1, [], pictures[room:]

    def read(self, *, save_cells: bool = False) -> tuple[Entries, Cells] | None:
        """All entries and their cells; None if there are no files."""
        parts, path = list(self.parts()), self.folder / _CELLS
        if not parts:
            return None
        try:
            filing = storage.load(path, _Filing)
        except ModelError:
            filing = None
        placed = filing and [_cells_of(part, filing) for part in parts]
        keys = [part.key for part in parts]
        ends = np.cumsum([len(part.catalogue.codes) for part in parts])
        entries = Entries.join(parts)
        del parts
        codes = entries.catalogue.codes
        if filing and placed:
            cells = Cells(filing.vocabulary, np.concatenate(placed)).grown(codes)
        else:
            cells = Cells.draw(codes)
        if save_cells and (not filing or list(filing.words) != keys):
            words = dict(zip(keys, np.split(cells.words, ends[:-1]), strict=True))
            _Filing(cells.vocabulary, words).save(path, overwrite=True)
        return entries, cells

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob(_ENTRIES))

    def _is_empty(self) -> bool:
        names = (each.name for each in self.folder.iterdir())
        return all(name == _EMBEDDER or is_system_name(name) for name in names)


def _cells_of(part: Entries, filing: _Filing) -> np.ndarray:
    codes = part.catalogue.codes
    words = filing.words.get(part.key, np.empty(0, np.uint16))[: len(codes)]
    return Cells(filing.vocabulary, words).grown(codes, redraw=False).words
