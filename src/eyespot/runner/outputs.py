"""The files that a run writes, and the checks that it will destroy nothing."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

from eyespot.errors import InputError, OutputError
from eyespot.files import (
    OVERWRITE_ADVICE,
    FileKind,
    absolute,
    check_output,
    identity,
    refuse_inputs,
)
from eyespot.io.sources import PICTURE_SUFFIXES, is_picture, is_video, walk
from eyespot.output.pictures import picture_suffix
from eyespot.runner.inputs import InputKind, Inputs, Item
from eyespot.runner.names import CLASS_LIST, safe_name, with_stems
from eyespot.runner.rows_file import is_device

_FRAME_NUMBER = re.compile(r"\d{6,}")


@dataclass(frozen=True)
class Outputs:
    """What to write.

    Attributes:
        format: the name of a format of rows.
        rows: their file, or for YOLO their folder; None is standard output.
        annotated, blurred, masks: a folder for the copies, or the file itself for a single input.
        crops: a folder, which gets a folder for each of `crop_classes`.
    """

    format: str = "jsonl"
    rows: Path | None = None
    annotated: Path | None = None
    blurred: Path | None = None
    crops: Path | None = None
    masks: Path | None = None
    crop_classes: tuple[str, ...] = ()

    def from_root(self) -> Self:
        """With absolute paths, which mean the same to every worker."""
        paths: dict[str, Any] = {k: v for k, v in vars(self).items() if isinstance(v, Path)}
        paths = {name: absolute(path) for name, path in paths.items()}
        return replace(self, **paths)

    @property
    def labels(self) -> Path | None:
        return self.rows if self.format == "yolo" else None

    @property
    def rows_file(self) -> Path | None:
        return None if self.labels else self.rows

    @property
    def to_device(self) -> bool:
        return self.rows is not None and is_device(self.rows)

    @property
    def durable(self) -> bool:
        """Whether files must be on the disk before they count: resuming skips what is counted."""
        return self.rows is not None

    @property
    def has_pictures(self) -> bool:
        return bool(self._copies or self.crops)

    @property
    def has_files(self) -> bool:
        """Whether each input gets files of its own."""
        return bool(self.has_pictures or self.labels)

    @property
    def picture_folders(self) -> list[Path]:
        return [place for place in (*self._copies, self.crops) if place and not _is_file(place)]

    @property
    def _copies(self) -> list[Path]:
        return [place for place in (self.annotated, self.blurred, self.masks) if place]

    def copy_path(self, place: Path, item: Item) -> Path:
        """Where the annotated or blurred copy of an input goes, or its mask."""
        if _is_file(place):
            return place
        if place == self.masks:
            return self.mask_path(item, None)
        suffix = Path(item.path).suffix if item.kind is not InputKind.LIVE else ""
        if item.kind is InputKind.PICTURE:
            return place / (item.stem + (".jpg" if item.sample else picture_suffix(suffix)))
        from eyespot.output.video import video_suffix

        return place / (item.stem + video_suffix(suffix))

    def mask_path(self, item: Item, frame: int | None) -> Path:
        assert self.masks
        if not _is_file(self.masks):
            return self.masks / f"{_stem(item, frame)}.png"
        if frame is not None and not item.sample:
            raise OutputError(f"{item.name} has several pages, so its masks need a folder.")
        return self.masks

    def label_path(self, item: Item, frame: int | None) -> Path:
        assert self.labels
        return self.labels / f"{_stem(item, frame)}.txt"

    def crop_path(self, item: Item, frame: int | None, class_name: str, number: int) -> Path:
        assert self.crops
        name = f"{_stem(item, frame)}-{number}{_crop_suffix(item)}"
        return self.crops / safe_name(class_name) / name

    def check(
        self, inputs: Inputs, others: Sequence[Path], rows_kind: FileKind, *, overwrite: bool
    ) -> None:
        """Refuse to replace an input or one of `others`, ever, or any other file unasked.

        Rows of `rows_kind` that an earlier run wrote are the exception: they are replaced.
        """
        self._check_places(inputs)
        label_files = (file for dataset in inputs.datasets for file in dataset.label_files)
        precious = chain(others, label_files, (Path(item.path) for item in inputs))
        existing = [*self._earlier_files(inputs), *self._earlier_crops(inputs)]
        rows = [self.rows_file] if self.rows_file and not self.to_device else []
        refuse_inputs(existing + rows, precious)
        if existing and not overwrite:
            raise OutputError(f"{existing[0]} is there already. {OVERWRITE_ADVICE}")
        for path in rows:
            if _is_file(path):
                raise InputError(
                    f"--output takes the rows of results, so it cannot be {path}. "
                    "For pictures and video, `eyespot detect` has --annotate and --blur."
                )
            check_output(path, rows_kind, overwrite=overwrite)

    def discard_crops(self, inputs: Inputs) -> None:
        """Remove the inputs' earlier crops, of which a new run may replace only some."""
        for path in self._earlier_crops(inputs):
            path.unlink(missing_ok=True)

    def discard_copies(self, item: Item) -> None:
        """Remove the earlier copies of an input that has failed: they would pass for new ones."""
        for place in self._copies:
            discard(self.copy_path(place, item))

    def _check_places(self, inputs: Inputs) -> None:
        if self.format == "yolo" and not self.rows:
            raise InputError("YOLO labels are a file per picture: give their folder as --output.")
        places = [each.resolve() for each in (*self._copies, self.crops) if each]
        if len(set(places)) < len(places):
            raise InputError("--annotate, --blur and --crops each need a place of their own.")
        sole = inputs.sole()
        for place in filter(_is_file, self._copies):
            if not sole or is_picture(place) != (sole.kind is InputKind.PICTURE):
                kind = "picture" if is_picture(place) else "video"
                raise InputError(f"{place} can hold the copy of one {kind}. Give a folder.")
            if place == self.masks and place.suffix.lower() != ".png":
                raise InputError(f"A mask is a PNG file. Use {place.with_suffix('.png')}.")
            _check_suffix(place)
        for folder in (*self.picture_folders, self.labels):
            if folder and folder.is_file():
                raise InputError(f"{folder} is a file, and a folder is needed.")
        for folder in self.picture_folders:
            # Masks may lie beside their pictures, which the check of each file protects.
            if folder != self.masks and folder.resolve() in map(Path.resolve, inputs.folders):
                raise InputError(f"{folder} is an input, and cannot be an output as well.")

    def _earlier_files(self, inputs: Inputs) -> Iterator[Path]:
        """The copies, masks and labels that the run may replace."""
        copies = [place for place in self._copies if place.exists()]
        labels, masks = _Listing([self.labels], {".txt"}), _Listing([self.masks], {".png"})
        yield from labels.by_stem.get(CLASS_LIST, ())
        for item in with_stems(inputs) if copies or labels.by_stem else ():
            yield from filter(identity, (self.copy_path(place, item) for place in copies))
            yield from (*labels.of(item), *masks.of(item))

    def _earlier_crops(self, inputs: Inputs) -> Iterator[Path]:
        """Only those of this model's classes: other folders hold the work of other models."""
        folders = [self.crops and self.crops / safe_name(name) for name in self.crop_classes]
        crops = _Listing(folders, PICTURE_SUFFIXES, r"-\d+")
        for item in with_stems(inputs) if crops.by_stem else ():
            yield from (path for path in crops.of(item) if path.suffix == _crop_suffix(item))


class _Listing:
    """The files in some folders whose stems have an `ending`, by the input that they stem from."""

    def __init__(
        self, folders: Sequence[Path | None], suffixes: Collection[str], ending: str = ""
    ) -> None:
        self.by_stem = defaultdict[str, list[Path]](list)
        self._frames = defaultdict[str, list[Path]](list)
        for folder in folders:
            if folder is None or not (identity(folder) and folder.is_dir()):
                continue
            for path in walk(folder, suffixes):
                if named := re.fullmatch(f"(.*){ending}", path.stem, re.DOTALL):
                    parent = path.parent.relative_to(folder)
                    self.by_stem[str(parent / named[1])].append(path)
                    if _FRAME_NUMBER.fullmatch(named[1]):
                        self._frames[str(parent)].append(path)

    def of(self, item: Item) -> list[Path]:
        own = self.by_stem.get(item.stem, []) if item.kind is InputKind.PICTURE else []
        return own + self._frames.get(_frames_folder(item), [])


def discard(path: Path) -> None:
    """Remove a file that the run was allowed to replace, if there is one."""
    if identity(path) and path.is_file():
        path.unlink()


def _is_file(place: Path) -> bool:
    return (is_picture(place) or is_video(place)) and not place.is_dir()


def _check_suffix(place: Path) -> None:
    if is_picture(place):
        suffix = picture_suffix(place.suffix)
    else:
        from eyespot.output.video import video_suffix

        suffix = video_suffix(place.suffix)
    if suffix != place.suffix:
        raise InputError(
            f"{place.suffix} files cannot be written. Use {place.with_suffix(suffix)}."
        )


def _crop_suffix(item: Item) -> str:
    still = item.kind is InputKind.PICTURE and not item.sample
    return picture_suffix(Path(item.path).suffix) if still else ".jpg"


def _frames_folder(item: Item) -> str:
    """Frames and pages go in a folder with the file's whole name, which no other can have."""
    return item.stem + ("" if item.kind is InputKind.LIVE else Path(item.path).suffix)


def _stem(item: Item, frame: int | None) -> str:
    whole = frame is None or item.sample
    return item.stem if whole else str(Path(_frames_folder(item), f"{frame:06}"))
