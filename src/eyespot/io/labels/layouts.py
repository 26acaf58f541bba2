"""Recognising a data set from its path: which files hold its labels, and for which split."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from eyespot.errors import LabelError
from eyespot.io.documents import read_xml
from eyespot.io.labels import coco, crops, cvat, imglab, labelme, opencv_lists, table, voc, yolo
from eyespot.io.labels import yolo_config as config_of
from eyespot.io.labels.listing import Entry, Listing, shown
from eyespot.io.labels.pictures import Finder, Folders
from eyespot.io.labels.sniffing import LIST_SUFFIXES, SUFFIXES, Kind, sniff
from eyespot.io.labels.splits import split_of, splits_of
from eyespot.io.sources import PICTURE_SUFFIXES, find_pictures, is_picture, is_video, walk

FORMATS = "COCO, Pascal VOC, YOLO, LabelMe, CVAT, dlib imglab, CSV, OpenCV's lists, and crops"
_WHOLE_SET = {
    Kind.COCO: coco.read,
    Kind.CVAT: cvat.read,
    Kind.IMGLAB: imglab.read,
    Kind.TABLE: table.read,
}
_PER_PICTURE = {Kind.VOC: voc, Kind.LABELME: labelme}


class Source(NamedTuple):
    """Labels that are read only if their split is wanted."""

    split: str | None
    read: Callable[[], Listing]


def find_sources(path: Path, folders: Folders) -> list[Source]:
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
    return [Source(own, source.read) for source in sources]


def _file_sources(path: Path, folders: Folders) -> list[Source]:
    suffix = path.suffix.lower()
    if is_picture(path) or is_video(path):
        raise LabelError(f"{path} is a picture or video. Name its label file, or their folder.")
    if suffix in (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"):
        raise LabelError(f"{path} is an archive. Unpack it, and name the folder.")
    if suffix in (".xlsx", ".xls", ".ods"):
        raise LabelError(f"{path} is a workbook. Save its sheet as CSV in UTF-8, and name that.")
    if suffix in (".yaml", ".yml", ".data"):
        return _configured(path, folders) or _Tree(path.parent, folders).sources()
    if suffix == ".txt" and "imagesets" in (part.lower() for part in path.parts[-3:]):
        return [Source(None, partial(_image_set, path, folders))]
    kind = sniff(path) or {".json": Kind.COCO, ".csv": Kind.TABLE, ".tsv": Kind.TABLE}.get(suffix)
    if kind in _WHOLE_SET:
        return [Source(None, partial(_WHOLE_SET[kind], path))]
    if kind in _PER_PICTURE:
        return [Source(None, partial(_per_picture, kind, [path]))]
    if kind is Kind.PICTURE_LIST and not crops.is_negative(path.stem):
        return [Source(None, partial(_picture_list, path, None, folders))]
    if kind is Kind.YOLO_ROWS or path.name.lower() == "classes.txt":
        raise LabelError(f"{path} is one file of a YOLO set. Name its folder, or its data.yaml.")
    if not path.stat().st_size:
        raise LabelError(f"{path} is empty.")
    if kind is not None or suffix in LIST_SUFFIXES:
        lists = [path] if crops.is_negative(path.stem) else [path, *_backgrounds(path, folders)]
        return [Source(None, partial(opencv_lists.read, each)) for each in lists]
    if suffix == ".xml":
        read_xml(path)
    raise LabelError(f"{path} holds no labels in a known format. These are read: {FORMATS}.")


def _backgrounds(info: Path, folders: Folders) -> list[Path]:
    """The background lists beside an OpenCV list. One of no split goes with the training split."""
    split = split_of(info.stem) or "train"
    named = (info.parent / name for name in folders.names(info.parent) if crops.is_negative(name))
    return [
        path
        for path in named
        if path.suffix.lower() in LIST_SUFFIXES
        and (split_of(path.stem) or "train") == split
        and sniff(path) is Kind.PICTURE_LIST
    ]


def _per_picture(kind: Kind, files: list[Path]) -> Listing:
    reader = _PER_PICTURE[kind]
    return Listing(reader.NAME, files[0].parent, files, [reader.read_entry(each) for each in files])


def _image_set(path: Path, folders: Folders) -> Listing:
    """The VOC labels of the pictures that a list in `ImageSets` names."""
    root = next(each.parent for each in path.parents if each.name.lower() == "imagesets")
    folder = folders.file(root, "Annotations") or root
    stems = dict.fromkeys(voc.read_image_set(path))
    files = [file for stem in stems if (file := folders.file(folder, f"{stem}.xml"))]
    entries = [voc.read_entry(file) for file in files]
    return Listing(voc.NAME, folder, [*files, path], entries, unlabelled=len(stems) - len(files))


def _yolo(
    pictures: Sequence[Path], origin: Path, classes: yolo.Classes | None, folders: Folders
) -> Listing:
    labelled = yolo.label_files(pictures, folders)
    if labelled and not (classes and classes.names):
        classes = config_of.classes_near(next(iter(labelled.values())), folders)
    listing = yolo.read(labelled, classes or yolo.Classes({}), origin)
    listing.unlabelled = len(pictures) - len(labelled)
    return listing


def _picture_list(path: Path, classes: yolo.Classes | None, folders: Folders) -> Listing:
    """The YOLO labels of the pictures that a list names."""
    entries = opencv_lists.read(path).entries
    found = Finder(path, split_of(path.stem), folders).find([str(e.picture) for e in entries])
    listing = _yolo(list(found.values()), path, classes, folders)
    listing.entries += [entry for entry in entries if entry.picture not in found]
    listing.files.append(path)
    return listing


def _configured(path: Path, folders: Folders) -> list[Source]:
    """The splits that a YOLO configuration names. Exports also name some that they left out."""
    config = config_of.read_config(path)
    classes = config_of.classes_of(config, path, folders)
    sources, seen, absent = [], set(), None
    for split, named in sorted(
        config_of.sources(config, path).items(), key=lambda s: s[0] != "train"
    ):
        for written in named:
            place = config_of.locate(written, config, path, folders)
            if place is None:
                absent = absent or f"{path}: its {split} pictures, {shown(written)}, are not there."
                if split == "train":
                    sources.append(Source(split, partial(_refuse, absent)))
            elif place not in seen:
                seen.add(place)
                sources.append(Source(split, partial(_yolo_place, place, classes, folders)))
    if absent and not seen:
        _refuse(absent)
    return sources


def _refuse(message: str) -> Listing:
    raise LabelError(message)


def _yolo_place(place: Path, classes: yolo.Classes, folders: Folders) -> Listing:
    if place.is_dir():
        return _yolo(find_pictures(place), place, classes, folders)
    return _picture_list(place, classes, folders)


class _Tree:
    """A folder's files, by kind."""

    def __init__(self, root: Path, folders: Folders) -> None:
        self.root, self.folders = root, folders
        self.pictures: list[Path] = []
        self.files: dict[Kind | None, list[Path]] = defaultdict(list)
        for path in walk(root, SUFFIXES | PICTURE_SUFFIXES):
            if path.suffix.lower() in PICTURE_SUFFIXES:
                self.pictures.append(path)
            else:
                self.files[sniff(path)].append(path)

    def sources(self) -> list[Source]:
        """Those of one format: the first that has splits, or else the first."""
        first: list[Source] = []
        for sources in self._by_format():
            if len({source.split for source in sources} - {None}) > 1:
                return sources
            first = first or sources
        if sources := first or self._crops():
            return sources
        raise LabelError(
            f"{self.root} holds {len(self.pictures)} pictures but no labels. These are read: "
            f"{FORMATS} in folders named 'positive' and 'negative'. If the labels lie elsewhere, "
            "name them or a folder that holds both; `eyespot teach` makes new ones."
        )

    def _by_format(self) -> Iterable[list[Source]]:
        yield self._whole_sets(Kind.COCO)
        configs = self.files[Kind.YOLO_CONFIG]
        usual = [path for path in configs if path.stem.lower() == "data"]
        yield [source for path in usual or configs for source in _configured(path, self.folders)]
        yield self._per_picture(Kind.VOC, ".xml")
        yield self._per_picture(Kind.LABELME, ".json")
        yield self._whole_sets(Kind.CVAT)
        yield self._whole_sets(Kind.IMGLAB)
        yield self._yolo()
        yield self._opencv()
        yield self._whole_sets(Kind.TABLE)

    def _splits(self, paths: Sequence[Path]) -> Iterable[tuple[str | None, Path]]:
        inner = [path.parts[len(self.root.parts) :] for path in paths]
        return zip(splits_of(inner), paths, strict=True)

    def _by_folder(self, paths: Iterable[Path]) -> list[tuple[str | None, Path, list[Path]]]:
        groups = defaultdict(list)
        for path in paths:
            groups[path.parent].append(path)
        return [(split, folder, groups[folder]) for split, folder in self._splits(list(groups))]

    def _whole_sets(self, kind: Kind) -> list[Source]:
        splits = self._splits(_without_trainval(self.files[kind]))
        return [Source(split, partial(_WHOLE_SET[kind], path)) for split, path in splits]

    def _per_picture(self, kind: Kind, suffix: str) -> list[Source]:
        sources = []
        stems = {picture.stem for picture in self.pictures} if self.files[kind] else ()
        # An empty or damaged label file must be reported, and not pass for an unlabelled picture.
        damaged = [f for f in self.files[None] if f.suffix.lower() == suffix and f.stem in stems]
        for split, folder, files in self._by_folder(sorted(self.files[kind] + damaged, key=str)):
            if kind is Kind.VOC and (lists := self._image_sets(folder)):
                read = partial(_image_set, folders=self.folders)
                sources += [Source(split_of(each.stem), partial(read, each)) for each in lists]
                listed = {stem.lower() for each in lists for stem in voc.read_image_set(each)}
                split, files = None, [file for file in files if file.stem.lower() not in listed]
            if files:
                sources.append(Source(split, partial(_per_picture, kind, files)))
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

    def _yolo(self) -> list[Source]:
        pictures = self.pictures or yolo.pictures_for(self.root, self.folders)
        if not self.files[Kind.YOLO_ROWS] and not any(
            sniff(file) is Kind.YOLO_ROWS
            for file in yolo.label_files(pictures, self.folders).values()
        ):
            return []
        lists = self._splits(_without_trainval(self.files[Kind.PICTURE_LIST]))
        return [
            Source(split, partial(_picture_list, path, None, self.folders))
            for split, path in lists
            if split
        ] or [
            Source(split, partial(_yolo, own, folder, None, self.folders))
            for split, folder, own in self._by_folder(pictures)
        ]

    def _opencv(self) -> list[Source]:
        return [
            Source(split, partial(opencv_lists.read, path))
            for split, info in self._splits(self.files[Kind.OPENCV_INFO])
            for path in (info, *_backgrounds(info, self.folders))
        ]

    def _crops(self) -> list[Source]:
        entries: dict[Path, Entry] = {
            Path(entry.picture): entry for entry in crops.find_entries(self.root, self.pictures)
        }
        return [
            Source(split, partial(Listing, crops.NAME, folder, [], [entries[p] for p in own]))
            for split, folder, own in self._by_folder(entries)
        ]


def _without_trainval(files: list[Path]) -> list[Path]:
    """A `trainval` file beside a `train` file would bring the validation pictures into training."""
    apart = [file for file in files if "trainval" not in file.stem.lower()]
    return apart if any(split_of(file.stem) == "train" for file in apart) else files
