"""Recognising a data set from its path: which files hold its labels, and for which split."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from eyespot.errors import LabelError, NoLabelsError
from eyespot.io.documents import read_xml
from eyespot.io.labels import crops, opencv_lists, voc, yolo
from eyespot.io.labels.listing import Entry, Listing
from eyespot.io.labels.pictures import Folders
from eyespot.io.labels.sniffing import LIST_SUFFIXES, SUFFIXES, LabelFormat, sniff
from eyespot.io.labels.sources import (
    PER_PICTURE,
    WHOLE_SET,
    LabelSource,
    backgrounds,
    configured,
    corrections,
    image_set,
    listed_or_not,
    per_picture,
    picture_list,
    yolo_pictures,
)
from eyespot.io.labels.splits import split_of, splits_of
from eyespot.io.notes import counted
from eyespot.io.sources import PICTURE_SUFFIXES, is_picture, is_video, walk

TAUGHT_NAME = "eyespot-labels.json"
"""How the name of a file that `eyespot teach` saved ends."""
FORMATS = "COCO, Pascal VOC, YOLO, LabelMe, CVAT, dlib imglab, CSV, OpenCV's lists, and crops"


def find_sources(path: Path, folders: Folders) -> list[LabelSource]:
    """The labels at an absolute path."""
    if path.is_dir():
        sources, names = _Tree(path, folders).sources(), [path.name]
    elif path.is_file():
        sources, names = _file_sources(path, folders), [path.parent.name]
    else:
        raise LabelError(f"There is no file or folder {path}.")
    if any(source.split for source in sources):
        return sources
    if names[0].lower() in ("images", "labels"):
        names = list(path.parts[-3:] if path.is_file() else path.parts[-2:])
    own = (path.is_file() and split_of(path.stem)) or split_of(*names, strict=True)
    return [LabelSource(own, source.read) for source in sources]


def _file_sources(path: Path, folders: Folders) -> list[LabelSource]:
    suffix = path.suffix.lower()
    if is_picture(path) or is_video(path):
        raise LabelError(f"{path} is a picture or video. Name its label file, or their folder.")
    if suffix in (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"):
        raise LabelError(f"{path} is an archive. Unpack it, and name the folder.")
    if suffix in (".xlsx", ".xls", ".ods"):
        raise LabelError(f"{path} is a workbook. Save its sheet as CSV in UTF-8, and name that.")
    if suffix in (".yaml", ".yml", ".data"):
        return configured(path, folders) or _Tree(path.parent, folders).sources()
    if suffix == ".txt" and "imagesets" in (part.lower() for part in path.parts[-3:]):
        return [LabelSource(None, partial(image_set, path, folders))]
    kind = sniff(path) or {
        ".json": LabelFormat.COCO,
        ".csv": LabelFormat.TABLE,
        ".tsv": LabelFormat.TABLE,
    }.get(suffix)
    if kind in WHOLE_SET:
        return [LabelSource(None, partial(WHOLE_SET[kind], path))]
    if kind in PER_PICTURE:
        return [LabelSource(None, partial(per_picture, kind, [path]))]
    if kind is LabelFormat.PICTURE_LIST and not crops.is_negative(path.stem):
        return [LabelSource(None, partial(picture_list, path, None, folders))]
    if kind is LabelFormat.YOLO_ROWS or path.name.lower() == "classes.txt":
        raise LabelError(f"{path} is one file of a YOLO set. Name its folder, or its data.yaml.")
    if not path.stat().st_size:
        raise LabelError(f"{path} is empty.")
    if kind is not None or suffix in LIST_SUFFIXES:
        lists = [path] if crops.is_negative(path.stem) else [path, *backgrounds(path, folders)]
        return [LabelSource(None, partial(opencv_lists.read, each)) for each in lists]
    if suffix == ".xml":
        read_xml(path)
    raise LabelError(f"{path} holds no labels in a known format. These are read: {FORMATS}.")


class _Tree:
    """A folder's files, by kind."""

    def __init__(self, root: Path, folders: Folders) -> None:
        self.root, self.folders = root, folders
        self.pictures: list[Path] = []
        self.files: dict[LabelFormat | None, list[Path]] = defaultdict(list)
        self.taught: list[Path] = []
        for path in walk(root, SUFFIXES | PICTURE_SUFFIXES):
            if path.suffix.lower() in PICTURE_SUFFIXES:
                self.pictures.append(path)
            elif path.name.lower().endswith(TAUGHT_NAME):
                self.taught.append(path)
            else:
                self.files[sniff(path)].append(path)

    def sources(self) -> list[LabelSource]:
        """Those of one format, the first that has splits or else the first; then `teach`'s."""
        own: list[LabelSource] = []
        for sources in self._by_format():
            if len({source.split for source in sources} - {None}) > 1:
                own = sources
                break
            own = own or sources
        if sources := own + self._taught(own) or self._crops():
            return sources
        raise NoLabelsError(
            f"{self.root} holds {counted(len(self.pictures), 'picture')} but no labels"
            f"{self._unknown()}. These are read: "
            f"{FORMATS} in folders named 'positive' and 'negative'. If the labels lie elsewhere, "
            "name them or a folder that holds both; `eyespot teach` makes new ones."
        )

    def _unknown(self) -> str:
        if not (files := self.files[None]):
            return ""
        empty = files[0].is_file() and not files[0].stat().st_size
        cause = "empty" if empty else "in no known form"
        return f" ({files[0].relative_to(self.root)} is {cause})"

    def _taught(self, own: list[LabelSource]) -> list[LabelSource]:
        """Each is for training, unless its path names another of the splits."""
        splits, sources = {source.split for source in own}, []
        for path in self.taught:
            *folders, name = path.parts[len(self.root.parts) :]
            opened = name[: -len(TAUGHT_NAME)].rstrip(".")
            split = split_of(*folders, "" if is_video(opened) else opened)
            if split is None or split not in splits:
                split = split_of(*folders, strict=True) or ("train" if "train" in splits else None)
            sources.append(LabelSource(split, partial(corrections, path)))
        return sources

    def _by_format(self) -> Iterable[list[LabelSource]]:
        yield self._whole_sets(LabelFormat.COCO)
        configs = self.files[LabelFormat.YOLO_CONFIG]
        usual = [path for path in configs if path.stem.lower() == "data"]
        yield [source for path in usual or configs for source in configured(path, self.folders)]
        yield self._per_picture(LabelFormat.VOC, ".xml")
        yield self._per_picture(LabelFormat.LABELME, ".json")
        yield self._whole_sets(LabelFormat.CVAT)
        yield self._whole_sets(LabelFormat.IMGLAB)
        yield self._yolo()
        yield self._opencv()
        yield self._whole_sets(LabelFormat.TABLE)

    def _splits(self, paths: Sequence[Path]) -> Iterable[tuple[str | None, Path]]:
        inner = [path.parts[len(self.root.parts) :] for path in paths]
        return zip(splits_of(inner), paths, strict=True)

    def _by_folder(self, paths: Iterable[Path]) -> list[tuple[str | None, Path, list[Path]]]:
        groups = defaultdict(list)
        for path in paths:
            groups[path.parent].append(path)
        return [(split, folder, groups[folder]) for split, folder in self._splits(list(groups))]

    def _whole_sets(self, kind: LabelFormat) -> list[LabelSource]:
        splits = self._splits(_without_trainval(self.files[kind]))
        return [LabelSource(split, partial(WHOLE_SET[kind], path)) for split, path in splits]

    def _per_picture(self, kind: LabelFormat, suffix: str) -> list[LabelSource]:
        sources = []
        stems = {picture.stem for picture in self.pictures} if self.files[kind] else ()
        # An empty or damaged label file must be reported, and not pass for an unlabelled picture.
        damaged = [f for f in self.files[None] if f.suffix.lower() == suffix and f.stem in stems]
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

    def _yolo(self) -> list[LabelSource]:
        pictures = self.pictures or yolo.pictures_for(self.root, self.folders)
        if not self.files[LabelFormat.YOLO_ROWS] and not any(
            sniff(file) is LabelFormat.YOLO_ROWS
            for file in yolo.label_files(pictures, self.folders).values()
        ):
            return []
        lists = self._splits(_without_trainval(self.files[LabelFormat.PICTURE_LIST]))
        return [
            LabelSource(split, partial(picture_list, path, None, self.folders))
            for split, path in lists
            if split
        ] or [
            LabelSource(split, partial(yolo_pictures, own, folder, None, self.folders))
            for split, folder, own in self._by_folder(pictures)
        ]

    def _opencv(self) -> list[LabelSource]:
        return [
            LabelSource(split, partial(opencv_lists.read, path))
            for split, info in self._splits(self.files[LabelFormat.OPENCV_INFO])
            for path in (info, *backgrounds(info, self.folders))
        ]

    def _crops(self) -> list[LabelSource]:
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
