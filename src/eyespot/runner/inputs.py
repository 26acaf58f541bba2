"""What the user named, as one sequence of pictures and videos that is never held in memory."""

import glob
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from eyespot import models
from eyespot.errors import InputError
from eyespot.files import absolute, expanded
from eyespot.io.pages import has_pages
from eyespot.io.sources import (
    PICTURE_SUFFIXES,
    VIDEO_SUFFIXES,
    is_live,
    is_picture,
    is_system_name,
    is_video,
    public_name,
    walk,
)
from eyespot.storage import MODEL_FILE

if TYPE_CHECKING:
    from eyespot.io.dataset import Dataset
    from eyespot.io.frames import FrameSample
    from eyespot.io.sample import Sample

_MEDIA = PICTURE_SUFFIXES | VIDEO_SUFFIXES
_ANY_MODEL = MODEL_FILE._replace(signature=MODEL_FILE.signature + rb"|\A<\?xml.*<opencv_storage>")


class InputKind(Enum):
    PICTURE = "picture"
    VIDEO = "video"
    LIVE = "live"


class Item(NamedTuple):
    """One picture or video.

    Attributes:
        name: how results and messages refer to it.
        path: its absolute path, or a live source as it was named.
        image_id: its id in COCO results.
        sample: for a data set's picture that is a frame of the video at `path`.
        stem: the place of its outputs within their folders; `with_stems` fills it in.
    """

    kind: InputKind
    name: str
    path: str
    image_id: int | str | None = None
    sample: "FrameSample | None" = None
    stem: str = ""


class Inputs:
    """Every picture and video in the sources, each once and always in the same order.

    Args:
        split: read each source as a data set, and take this split of it.
        outputs: folders that are being written, and so are no part of a folder above them.
        video: every file that is named is a video, whatever its suffix.

    Attributes:
        datasets: the sources that are data sets.
        folders: the sources that are plain folders, as absolute paths.
        problems: a message for each source that gives nothing.
    """

    def __init__(
        self,
        sources: Sequence[str],
        *,
        split: str | None = None,
        outputs: Iterable[Path] = (),
        video: bool = False,
    ) -> None:
        self.datasets: list[Dataset] = []
        self.problems: list[str] = []
        self._video = video
        self._outputs = [absolute(each) for each in outputs]
        parts = [part for source in sources for part in self._expand(source, split, len(sources))]
        self.folders = list(dict.fromkeys(absolute(p) for p in parts if isinstance(p, Path)))
        self._parts = list(self._once_each(parts))

    def __iter__(self) -> Iterator[Item]:
        for part in self._parts:
            if isinstance(part, Item):
                yield part
                continue
            root = absolute(part)
            inner = tuple(f"{each}{os.sep}" for each in self._outputs if root in each.parents)
            shown, skip = str(part / "_")[:-1], len(str(root / "_")) - 1
            for path in map(str, walk(root, _MEDIA, strict=False)):
                if not path.startswith(inner):
                    yield Item(_kind_of(path), shown + path[skip:], path)

    def sole(self) -> Item | None:
        """The only input, if just one was named."""
        return (
            self._parts[0] if len(self._parts) == 1 and isinstance(self._parts[0], Item) else None
        )

    @property
    def is_live(self) -> bool:
        sole = self.sole()
        return sole is not None and sole.kind is InputKind.LIVE

    def anchors(self) -> set[Path]:
        """The folders that were named, and those that hold the files that were named."""
        files = (p for p in self._parts if isinstance(p, Item) and p.kind is not InputKind.LIVE)
        return {*self.folders, *(Path(item.path).parent for item in files)}

    def _expand(self, source: str, split: str | None, count: int) -> Sequence[Item | Path]:
        path = expanded(source)
        if is_live(source):
            if count > 1:
                raise InputError(f"{public_name(source)} is live, so it must be the only source.")
            return [Item(InputKind.LIVE, public_name(source), source)]
        if _is_model(path):
            raise InputError(
                f"{source} is a model, and not a source. `eyespot detect` takes further models "
                "with --also."
            )
        if self._video and path.is_file():
            return [_item(path)._replace(kind=InputKind.VIDEO)]
        if split is not None:
            return self._dataset(path, split)
        if path.is_dir():
            return self._folder(path)
        if path.exists():
            if count > 1 and is_system_name(path.name):  # The shell's * brought it.
                return []
            return [_item(path)] if not _holds_labels(path) else self._dataset(path, None)
        matches = [Path(each) for each in sorted(glob.glob(str(path), recursive=True))]  # noqa: PTH207
        parts = [
            each if each.is_dir() else _item(each)
            for each in matches
            if not is_system_name(each.name)
            and ("**" not in source if each.is_dir() else each.suffix.lower() in _MEDIA)
        ]
        if not parts:
            wanted = (
                "picture or video that matches" if set(source) & set("*?[") else "file or folder"
            )
            self.problems.append(f"There is no {wanted} {source}.")
        return parts

    def _folder(self, path: Path) -> list[Path]:
        if next(walk(path, _MEDIA, strict=False), None) is None:
            self.problems.append(f"There is no picture or video in {path}.")
        for output in self._outputs:
            if absolute(path) in output.parents and output.is_dir():
                logging.getLogger("eyespot").info(f"Leaving out {output}, which is for output.")
        return [path]

    def _dataset(self, path: Path, split: str | None) -> list[Item]:
        from eyespot.io.datasets import read_dataset

        try:
            dataset = read_dataset(path, split=split)
        except InputError as error:
            self.problems.append(str(error))
            return []
        self.datasets.append(dataset)
        self.problems += dataset.unread
        return [_item_of_sample(sample) for sample in dataset]

    def _once_each(self, parts: Sequence[Item | Path]) -> Iterator[Item | Path]:
        folders, seen = set(self.folders), set()
        for part in parts:
            path = absolute(part if isinstance(part, Path) else part.path)
            key = path, None if isinstance(part, Path) else part.image_id
            plain = isinstance(part, Path) or (not part.sample and path.suffix.lower() in _MEDIA)
            if key not in seen and not (plain and folders and _is_walked(path, folders)):
                yield part
            seen.add(key)


def frame_columns(inputs: Iterable[Item]) -> tuple[str, ...]:
    """Which of "frame" and "time" the rows of some input will have."""
    columns: tuple[str, ...] = ()
    for item in inputs:
        if item.kind is not InputKind.PICTURE:
            return "frame", "time"
        with suppress(InputError):  # It fails again, and is reported, in its turn.
            if item.sample or has_pages(item.path):
                if not (item.sample or item.path.lower().endswith((".tif", ".tiff"))):
                    return "frame", "time"
                columns = ("frame",)
    return columns


def _is_model(path: Path) -> bool:
    if not path.exists():
        return str(path) in models.DETECTORS or str(path).startswith(
            ("haarcascade_", "lbpcascade_")
        )
    if not path.is_file() or path.suffix.lower() in _MEDIA:
        return False
    return path.suffix.lower() in (".safetensors", ".mat", ".onnx") or _ANY_MODEL.matches(path)


def _is_walked(path: Path, folders: set[Path]) -> bool:
    for step in (path, *path.parents):
        if is_system_name(step.name):
            break
        if step.parent in folders and step.parent != step:
            return True
    return False


def _kind_of(path: str) -> InputKind:
    return (
        InputKind.VIDEO if path[path.rfind(".") :].lower() in VIDEO_SUFFIXES else InputKind.PICTURE
    )


def _item(path: Path) -> Item:
    return Item(_kind_of(path.name), str(path), str(absolute(path)))


def _item_of_sample(sample: "Sample") -> Item:
    from eyespot.io.frames import FrameSample

    if isinstance(sample, FrameSample):
        return Item(
            InputKind.PICTURE, str(sample.video), str(sample.video), sample.image_id, sample
        )
    return Item(InputKind.PICTURE, sample.name, str(absolute(sample.name)), sample.image_id)


def _holds_labels(path: Path) -> bool:
    if is_picture(path) or is_video(path):
        return False
    from eyespot.io.datasets import is_dataset_file

    return is_dataset_file(path)
