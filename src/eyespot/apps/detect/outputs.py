"""The files that a run writes, and the checks that it will destroy nothing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

from eyespot.apps.detect.inputs import InputKind, Inputs, Item
from eyespot.apps.detect.names import CLASS_LIST, safe_name, with_stems
from eyespot.errors import InputError
from eyespot.files import absolute, refuse_inputs
from eyespot.io.sources import PICTURE_SUFFIXES, is_picture, is_video, walk
from eyespot.output.guard import holds_results
from eyespot.output.pictures import picture_suffix

_OVERWRITE = "Choose another place, or add --overwrite."


@dataclass(frozen=True)
class Outputs:
    """What to write.

    Attributes:
        format: the name of a format of rows.
        rows: their file, or for YOLO their folder; None is standard output.
        annotated, blurred: a folder for the copies, or the file itself for a single input.
        crops: a folder, which gets one folder per class.
    """

    format: str = "jsonl"
    rows: Path | None = None
    annotated: Path | None = None
    blurred: Path | None = None
    crops: Path | None = None

    def from_root(self) -> Self:
        """With absolute paths, which mean the same to every worker."""
        paths: dict[str, Any] = {k: v for k, v in vars(self).items() if isinstance(v, Path)}
        paths = {name: absolute(path) for name, path in paths.items()}
        return replace(self, **paths)

    @property
    def labels(self) -> Path | None:
        return self.rows if self.format == "yolo" else None

    @property
    def durable(self) -> bool:
        """Whether files must be on the disk before they count: resuming skips what is counted."""
        return self.rows is not None

    @property
    def has_pictures(self) -> bool:
        return bool(self.annotated or self.blurred or self.crops)

    @property
    def picture_folders(self) -> list[Path]:
        return [p for p in (self.annotated, self.blurred, self.crops) if p and not _is_file(p)]

    def copy_path(self, place: Path, item: Item) -> Path:
        """Where the annotated or blurred copy of an input goes."""
        if _is_file(place):
            return place
        suffix = Path(item.path).suffix if item.kind is not InputKind.LIVE else ""
        if item.kind is InputKind.PICTURE:
            return place / (item.stem + (".jpg" if item.sample else picture_suffix(suffix)))
        from eyespot.output.video import video_suffix

        return place / (item.stem + video_suffix(suffix))

    def label_path(self, item: Item, frame: int | None) -> Path:
        assert self.labels
        return self.labels / f"{_stem(item, frame)}.txt"

    def crop_path(self, item: Item, frame: int | None, class_name: str, number: int) -> Path:
        assert self.crops
        still = item.kind is InputKind.PICTURE and not item.sample
        suffix = picture_suffix(Path(item.path).suffix) if still else ".jpg"
        return self.crops / safe_name(class_name) / f"{_stem(item, frame)}-{number}{suffix}"

    def check(self, inputs: Inputs, others: Sequence[Path], *, overwrite: bool) -> None:
        """Refuse to replace an input or one of `others`, ever, or any other file unasked.

        Rows that an earlier run wrote are the exception: they are replaced.
        """
        self._check_places(inputs)
        label_files = (file for dataset in inputs.datasets for file in dataset.label_files)
        precious = chain(others, label_files, (Path(item.path) for item in inputs))
        existing = [path for path in self._targets(inputs) if path.exists()]
        rows = [self.rows] if self.rows and not self.labels and self.rows.is_file() else []
        refuse_inputs(existing + rows, precious)
        if existing and not overwrite:
            raise InputError(f"{existing[0]} is there already. {_OVERWRITE}")
        if rows and not overwrite and not holds_results(rows[0]):
            raise InputError(f"{rows[0]} holds something other than results. {_OVERWRITE}")

    def _check_places(self, inputs: Inputs) -> None:
        if self.format == "yolo" and not self.rows:
            raise InputError("YOLO labels are a file per picture: give their folder as --output.")
        if self.rows and not self.labels and (self.rows.is_dir() or _is_file(self.rows)):
            raise InputError(
                f"--output takes the rows of results, so it cannot be {self.rows}. "
                "For pictures and video, use --annotate or --blur."
            )
        places = [each.resolve() for each in (self.annotated, self.blurred, self.crops) if each]
        if len(set(places)) < len(places):
            raise InputError("--annotate, --blur and --crops each need a place of their own.")
        sole = inputs.sole()
        for place in (self.annotated, self.blurred):
            if place and _is_file(place):
                if not sole or is_picture(place) != (sole.kind is InputKind.PICTURE):
                    kind = "picture" if is_picture(place) else "video"
                    raise InputError(f"{place} can hold the copy of one {kind}. Give a folder.")
                _check_suffix(place)
        for folder in (*self.picture_folders, self.labels):
            if folder and folder.is_file():
                raise InputError(f"{folder} is a file, and a folder is needed.")
        for folder in self.picture_folders:
            if folder.resolve() in (source.resolve() for source in inputs.folders):
                raise InputError(f"{folder} is an input, and cannot be an output as well.")

    def _targets(self, inputs: Inputs) -> Iterator[Path]:
        """Every file that the run may replace; those that cannot exist may be left out."""
        copies = [place for place in (self.annotated, self.blurred) if place and place.exists()]
        labels = _by_stem([self.labels], {".txt"}, "") if self.labels else {}
        classes = self.crops.iterdir() if self.crops and self.crops.is_dir() else ()
        crops = _by_stem(classes, PICTURE_SUFFIXES, r"-\d+")
        if copies or labels or crops:
            yield from labels.get(CLASS_LIST, ())
            for item in with_stems(inputs):
                yield from (self.copy_path(place, item) for place in copies)
                for stem in {item.stem, _stem(item, None)}:
                    yield from (*labels.get(stem, ()), *crops.get(stem, ()))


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


def _stem(item: Item, frame: int | None) -> str:
    """A video's frames go in a folder with its whole name, which no folder beside it can have."""
    if item.kind is InputKind.PICTURE:
        return item.stem
    folder = item.stem + (Path(item.path).suffix if item.kind is InputKind.VIDEO else "")
    return folder if frame is None else str(Path(folder, f"{frame:06}"))


def _by_stem(
    folders: Iterable[Path], suffixes: Iterable[str], ending: str
) -> dict[str, list[Path]]:
    """The files in the folders, under their stems less `ending`, and under their own folders."""
    found: dict[str, list[Path]] = {}
    for folder in folders:
        for path in walk(folder, frozenset(suffixes)) if folder.is_dir() else ():
            relative = path.relative_to(folder)
            stem = re.sub(ending + "$", "", str(relative.with_suffix("")))
            for key in (stem, str(relative.parent)) if Path(stem).name.isdecimal() else (stem,):
                found.setdefault(key, []).append(path)
    return found
