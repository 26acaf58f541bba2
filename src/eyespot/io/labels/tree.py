"""A folder's files by kind, and the ways in which they can be read as a data set."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path

from eyespot.errors import LabelError
from eyespot.io.labels import crops, opencv_lists, voc, yolo, yolo_config
from eyespot.io.labels.choice import Reading, has_splits
from eyespot.io.labels.foreign import Foreign
from eyespot.io.labels.listing import Entry, Listing
from eyespot.io.labels.pictures import Folders
from eyespot.io.labels.sniffing import SUFFIXES, LabelFormat, sniff
from eyespot.io.labels.sources import (
    WHOLE_SET,
    LabelSource,
    backgrounds,
    configured,
    listed_or_not,
    per_picture,
    picture_list,
    refuse,
    yolo_files,
    yolo_pictures,
)
from eyespot.io.labels.splits import split_of, splits_of
from eyespot.io.labels.taught import is_taught
from eyespot.io.sources import PICTURE_SUFFIXES, walk

_JSON_SETS = (LabelFormat.COCO, LabelFormat.LABEL_STUDIO, LabelFormat.VIA, LabelFormat.CREATEML)


class Tree:
    """A folder's files, by kind. Those of `eyespot teach`, as `labels` is, are set apart."""

    def __init__(self, root: Path, folders: Folders, labels: Path | None) -> None:
        self.root, self.folders = root, folders
        self.pictures: list[Path] = []
        self.files: dict[LabelFormat | Foreign | None, list[Path]] = defaultdict(list)
        self.taught: list[Path] = []
        for path in walk(root, SUFFIXES | PICTURE_SUFFIXES):
            if path.suffix.lower() in PICTURE_SUFFIXES:
                self.pictures.append(path)
            elif is_taught(path) or path == labels:
                self.taught.append(path)
            else:
                self.files[sniff(path)].append(path)

    def readings(self) -> list[Reading]:
        """One for each format that the folder holds, in the order of preference."""
        configured = self._configured()
        labelme = self._per_picture(LabelFormat.LABELME, ".json")
        damaged = self._whole_sets(LabelFormat.DAMAGED_JSON)
        if damaged and (labelme or any(self.files[kind] for kind in _JSON_SETS) or self.crops()):
            damaged = []  # Those formats report their own damaged files, and crops have none.
        readings = [
            self._whole_sets(LabelFormat.COCO),
            configured,
            self._per_picture(LabelFormat.VOC, ".xml"),
            labelme,
            self._whole_sets(LabelFormat.CVAT),
            self._whole_sets(LabelFormat.LABEL_STUDIO),
            self._whole_sets(LabelFormat.VIA),
            self._whole_sets(LabelFormat.CREATEML),
            self._whole_sets(LabelFormat.IMGLAB),
            *([] if has_splits(configured) else self._yolo()),
            self._opencv(),
            self._whole_sets(LabelFormat.TABLE),
            damaged,
        ]
        return [reading for reading in readings if reading]

    @cached_property
    def _stems(self) -> set[str]:
        return {picture.stem for picture in self.pictures}

    @property
    def _configs(self) -> list[Path]:
        configs = self.files[LabelFormat.YOLO_CONFIG]
        return [path for path in configs if path.stem.lower() == "data"] or configs

    def _configured(self) -> Reading:
        try:
            return [source for path in self._configs for source in configured(path, self.folders)]
        except LabelError as fault:
            return [LabelSource(None, partial(refuse, str(fault)))]

    def _splits(self, paths: Sequence[Path]) -> Iterable[tuple[str | None, Path]]:
        inner = [path.parts[len(self.root.parts) :] for path in paths]
        return zip(splits_of(inner), paths, strict=True)

    def _by_folder(self, paths: Iterable[Path]) -> list[tuple[str | None, Path, list[Path]]]:
        groups = defaultdict(list)
        for path in paths:
            groups[path.parent].append(path)
        return [(split, folder, groups[folder]) for split, folder in self._splits(list(groups))]

    def _whole_sets(self, kind: LabelFormat) -> list[LabelSource]:
        files = self.files[kind]
        if files and kind in _JSON_SETS:
            # A damaged file that is placed or named like these must be reported, not passed over.
            alike = {*(file.parent for file in files), *(file.name for file in files)}
            damaged = self.files[LabelFormat.DAMAGED_JSON]
            files = files + [file for file in damaged if alike & {file.parent, file.name}]
        if files and kind is LabelFormat.CREATEML and all(f.stem in self._stems for f in files):
            splits = [(split, path) for split, _, own in self._by_folder(files) for path in own]
        else:
            splits = list(self._splits(_without_trainval(files)))
        return [LabelSource(split, partial(WHOLE_SET[kind], path)) for split, path in splits]

    def _per_picture(self, kind: LabelFormat, suffix: str) -> list[LabelSource]:
        if not self.files[kind]:
            return []
        sources = []
        # An empty or damaged label file must be reported, and not pass for an unlabelled picture.
        unread = self.files[None] + self.files[LabelFormat.DAMAGED_JSON]
        damaged = [f for f in unread if f.suffix.lower() == suffix and f.stem in self._stems]
        for split, folder, files in self._by_folder(sorted(self.files[kind] + damaged, key=str)):
            if kind is LabelFormat.VOC and (lists := self._image_sets(folder)):
                sources += listed_or_not(lists, files, self.folders)
            else:
                sources.append(LabelSource(split, partial(per_picture, kind, files)))
        return sources

    def _image_sets(self, folder: Path) -> list[Path]:
        if folder.name.lower() != "annotations":
            return []
        for parts in (("ImageSets", "Main"), ("ImageSets",)):
            if place := self.folders.follow(folder.parent, parts):
                lists = (place / name for name in self.folders.names(place))
                named = [f for f in lists if split_of(f.name, strict=True) and f.is_file()]
                if filled := [file for file in named if voc.read_image_set(file)]:
                    return _without_trainval(filled)
        return []

    def _yolo(self) -> list[Reading]:
        """The labels where YOLO looks for them, and then those of each other folder."""
        pictures = self.pictures or yolo.pictures_for(self.root, self.folders)
        usual = {*yolo.label_files(pictures, self.folders).values()}
        places = {file.parent for file in usual}
        rest = [file for file in self.files[LabelFormat.YOLO_ROWS] if file.parent not in places]
        found = not usual.isdisjoint(self.files[LabelFormat.YOLO_ROWS]) or any(
            sniff(file) is LabelFormat.YOLO_ROWS for file in usual
        )
        return [self._yolo_usual(pictures) if found else [], *self._yolo_elsewhere(rest)]

    def _yolo_usual(self, pictures: Sequence[Path]) -> Reading:
        lists = self._splits(_without_trainval(self.files[LabelFormat.PICTURE_LIST]))
        return [self._named(split, picture_list, path) for split, path in lists if split] or [
            self._named(split, yolo_pictures, own, folder)
            for split, folder, own in self._by_folder(pictures)
        ]

    def _yolo_elsewhere(self, files: Sequence[Path]) -> list[Reading]:
        """Folders whose paths differ only in a split's name are one reading."""
        places = {file.parent for file in files}
        texts = (f for f in self.files[None] if f.parent in places and f.suffix.lower() == ".txt")
        empty = [file for file in texts if file.is_file() and not file.read_bytes().strip()]
        readings: dict[tuple[str, ...], Reading] = defaultdict(list)
        for split, folder, own in self._by_folder(sorted([*files, *empty])):
            key = tuple(part for part in folder.parts if not split_of(part))
            readings[key].append(self._named(split, yolo_files, own))
        return list(readings.values())

    def _named(
        self, split: str | None, read: Callable[..., Listing], *where: object
    ) -> LabelSource:
        """A YOLO source with the classes of the folder's configuration, if it has just one."""

        def named() -> Listing:
            classes = None
            if len(self._configs) == 1:
                (path,) = self._configs
                classes = yolo_config.classes_of(yolo_config.read_config(path), path, self.folders)
            return read(*where, classes, self.folders)

        return LabelSource(split, named)

    def _opencv(self) -> list[LabelSource]:
        return [
            LabelSource(split, partial(opencv_lists.read, path))
            for split, info in self._splits(self.files[LabelFormat.OPENCV_INFO])
            for path in (info, *backgrounds(info, self.folders))
        ]

    def crops(self) -> list[LabelSource]:
        """The pictures that are all object or all background, by their paths."""
        entries: dict[Path, Entry] = {
            Path(entry.picture): entry for entry in crops.find_entries(self.root, self.pictures)
        }
        return [
            LabelSource(split, partial(Listing, crops.NAME, folder, [], [entries[p] for p in own]))
            for split, folder, own in self._by_folder(entries)
        ]


def _without_trainval(files: list[Path]) -> list[Path]:
    """A `trainval` file beside a `train` file would bring the validation pictures into training."""
    apart = [file for file in files if "trainval" not in file.stem.lower()]
    return apart if any(split_of(file.stem) == "train" for file in apart) else files
