"""Near neighbours among millions of codes: a vocabulary picks cells, and Faiss scans them."""

import threading
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from eyespot._native.jit import f32, i64, u16
from eyespot._native.threads import parallel_map
from eyespot.errors import import_extra
from eyespot.features.codes import CODE_BYTES
from eyespot.learn.vocabulary import Vocabulary
from eyespot.storage import Stored, require_array

_CELL_SIZE = 50
_GROWTH = 4
_BRANCHES = 3
_CELLS_SCANNED = 4
_CHUNK = 1024


class NearestCodes(NamedTuple):
    """(N, count) rows of the index, nearest first, and their squared distances.

    Where they run out, the row is -1 and the distance is huge.
    """

    rows: np.ndarray
    distances: np.ndarray


@dataclass(frozen=True, eq=False)
class Cells(Stored, kind="cells"):
    """A vocabulary, and the word of each code."""

    vocabulary: Vocabulary
    words: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.words, "the cells", u16, (None,), below=len(self.vocabulary))

    @classmethod
    def draw(cls, codes: np.ndarray, seed: int = 0) -> Self:
        """Cells that suit these codes."""
        sample = codes if len(codes) else np.zeros((1, CODE_BYTES), np.uint8)
        vocabulary = Vocabulary.learn(sample, _cell_count(len(codes)), seed)
        return cls(vocabulary, np.empty(0, u16)).grown(codes, redraw=False)

    def grown(self, codes: np.ndarray, *, redraw: bool = True) -> Self:
        """For `codes`, which begin with those placed so far. Only the new ones are placed.

        As in a hash table, the cells are drawn anew each time that they become four times too full.
        """
        if redraw and _cell_count(len(codes)) > _GROWTH * len(self.vocabulary):
            return self.draw(codes)
        words = self.vocabulary.nearest(codes[len(self.words) :], branches=2)[:, 0].astype(u16)
        return type(self)(self.vocabulary, np.concatenate([self.words, words]))

    def keep(self, rows: np.ndarray) -> Self:
        """The cells of a boolean mask of codes."""
        return type(self)(self.vocabulary, self.words[rows])


class CodeIndex:
    """Codes filed by cell. It is filled on first use, and then any thread may search it."""

    def __init__(self, codes: np.ndarray, cells: Cells) -> None:
        self._faiss = import_extra("faiss", "search")
        self._codes, self._cells = codes, cells
        self._lists: Any = None
        self._lock = threading.Lock()

    def search(self, codes: np.ndarray, count: int = 6) -> NearestCodes:
        faiss = self._faiss
        with self._lock:
            if self._lists is None:
                self._lists = self._filled()

        def scan(start: int) -> tuple[np.ndarray, np.ndarray]:
            chunk = codes[start : start + _CHUNK]
            cells = self._cells.vocabulary.nearest(chunk, _CELLS_SCANNED, branches=_BRANCHES)
            # OpenMP keeps this limit per thread, so other users of Faiss are not touched.
            limit = faiss.omp_get_max_threads()
            faiss.omp_set_num_threads(1)
            try:
                distances, rows = self._lists.search_preassigned(
                    chunk.astype(f32), count, cells.astype(i64), np.zeros(cells.shape, f32)
                )
            finally:
                faiss.omp_set_num_threads(limit)
            return rows, distances

        parts = parallel_map(scan, range(0, max(len(codes), 1), _CHUNK))
        return NearestCodes(*map(np.concatenate, zip(*parts, strict=True)))

    def _filled(self) -> Any:
        """Faiss's own files are not safe to read, so the lists are filled from checked arrays."""
        faiss, words, count = self._faiss, self._cells.words, len(self._cells.vocabulary)
        kind = faiss.ScalarQuantizer.QT_8bit_direct
        lists = faiss.IndexIVFScalarQuantizer(
            faiss.IndexFlatL2(CODE_BYTES), CODE_BYTES, count, kind, faiss.METRIC_L2, False
        )
        lists.is_trained, lists.nprobe, lists.ntotal = True, _CELLS_SCANNED, len(words)
        ends = np.bincount(words, minlength=count).cumsum()
        for cell, rows in enumerate(np.split(np.argsort(words, kind="stable"), ends[:-1])):
            codes = self._codes.take(rows, 0)
            lists.invlists.add_entries(cell, len(rows), faiss.swig_ptr(rows), faiss.swig_ptr(codes))
        return lists


def _cell_count(codes: int) -> int:
    return min(codes // _CELL_SIZE + 1, 50_000)
