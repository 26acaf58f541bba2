"""Where a split's labels come from: one file, a list of pictures, or a folder of files."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from eyespot.errors import LabelError
from eyespot.io.labels import (
    coco,
    createml,
    crops,
    cvat,
    imglab,
    label_studio,
    labelme,
    opencv_lists,
    table,
    via,
    voc,
    yolo,
)
from eyespot.io.labels import yolo_config as config_of
from eyespot.io.labels.listing import Entry, Listing, shown
from eyespot.io.labels.pictures import Finder, Folders
from eyespot.io.labels.sniffing import LIST_SUFFIXES, LabelFormat, sniff
from eyespot.io.labels.splits import split_of
from eyespot.io.sources import find_pictures

WHOLE_SET = {
    LabelFormat.COCO: coco.read,
    LabelFormat.CVAT: cvat.read,
    LabelFormat.IMGLAB: imglab.read,
    LabelFormat.LABEL_STUDIO: label_studio.read,
    LabelFormat.VIA: via.read,
    LabelFormat.CREATEML: createml.read,
    LabelFormat.DAMAGED_JSON: coco.read,  # It says where the damage is.
    LabelFormat.TABLE: table.read,
}
PER_PICTURE = {LabelFormat.VOC: voc, LabelFormat.LABELME: labelme}


@dataclass
class LabelSource:
    """Labels that are read only when they are wanted, and then once."""

    split: str | None
    read: Callable[[], Listing]

    @cached_property
    def listing(self) -> Listing:
        return self.read()


def backgrounds(info: Path, folders: Folders) -> list[Path]:
    """The background lists beside an OpenCV list. One of no split goes with the training split."""
    split = split_of(info.stem) or "train"
    named = (info.parent / name for name in folders.names(info.parent) if crops.is_negative(name))
    return [
        path
        for path in named
        if path.suffix.lower() in LIST_SUFFIXES
        and (split_of(path.stem) or "train") == split
        and sniff(path) is LabelFormat.PICTURE_LIST
    ]


def taught_file(path: Path) -> Listing:
    """Stands for a file that `eyespot teach` saved, while the splits are chosen."""
    return Listing(coco.NAME, path, [path], [], taught=True)


def per_picture(kind: LabelFormat, files: list[Path], unlabelled: int | None = None) -> Listing:
    """The labels in files of one folder."""
    entries = [PER_PICTURE[kind].read_entry(each) for each in files]
    return Listing(PER_PICTURE[kind].NAME, files[0].parent, files, entries, unlabelled=unlabelled)


def image_set(path: Path, folders: Folders) -> Listing:
    """The VOC labels of the pictures that a list in `ImageSets` names."""
    root = next(each.parent for each in path.parents if each.name.lower() == "imagesets")
    folder = folders.file(root, "Annotations") or root
    stems = dict.fromkeys(voc.read_image_set(path))
    files = [file for stem in stems if (file := folders.file(folder, f"{stem}.xml"))]
    entries = [voc.read_entry(file) for file in files]
    return Listing(voc.NAME, folder, [*files, path], entries, unlabelled=len(stems) - len(files))


def listed_or_not(lists: list[Path], files: list[Path], folders: Folders) -> list[LabelSource]:
    """The split of each VOC list, and then the label files that no list names."""
    sources = [
        LabelSource(split_of(each.stem), partial(image_set, each, folders)) for each in lists
    ]
    listed = {stem.lower() for each in lists for stem in voc.read_image_set(each)}
    if rest := [file for file in files if file.stem.lower() not in listed]:
        sources.append(LabelSource(None, partial(per_picture, LabelFormat.VOC, rest, unlabelled=0)))
    return sources


def _classes(given: yolo.Classes | None, files: Iterable[Path], folders: Folders) -> yolo.Classes:
    first = next(iter(files), None)
    if first and not (given and given.names):
        return config_of.classes_near(first, folders)
    return given or yolo.Classes({})


def yolo_pictures(
    pictures: Sequence[Path], origin: Path, classes: yolo.Classes | None, folders: Folders
) -> Listing:
    """The YOLO labels of all the pictures of some folders."""
    labelled = yolo.label_files(pictures, folders)
    listing = yolo.read(labelled, _classes(classes, labelled.values(), folders), origin)
    listing.unlabelled = len(pictures) - len(labelled)
    used = {*labelled.values()}
    places = sorted({file.parent for file in used})
    rest = (place / name for place in places for name in folders.names(place))
    listing.orphans = [
        file
        for file in rest
        if file.suffix == ".txt" and file not in used and sniff(file) is LabelFormat.YOLO_ROWS
    ]
    return listing


def yolo_files(files: Sequence[Path], classes: yolo.Classes | None, folders: Folders) -> Listing:
    """The YOLO labels in a folder of any name, whose pictures are still to be found."""
    labelled = {file.stem: file for file in files}
    return yolo.read(labelled, _classes(classes, files, folders), files[0].parent)


def picture_list(path: Path, classes: yolo.Classes | None, folders: Folders) -> Listing:
    """The YOLO labels of the pictures that a list names. One without a label file is background."""
    entries = opencv_lists.read(path).entries
    found = Finder(path, split_of(path.stem), folders).find([str(e.picture) for e in entries])
    labelled = yolo.label_files(list(found.values()), folders)
    listing = yolo.read(labelled, _classes(classes, labelled.values(), folders), path)
    rest = [picture for picture in found.values() if picture not in labelled]
    if labelled:
        listing.entries += [Entry(str(path), picture) for picture in rest]
    listing.unlabelled = 0 if labelled else len(rest)
    listing.entries += [entry for entry in entries if entry.picture not in found]
    listing.files.append(path)
    return listing


def configured(path: Path, folders: Folders) -> list[LabelSource]:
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
                    sources.append(LabelSource(split, partial(refuse, absent)))
            elif place not in seen:
                seen.add(place)
                sources.append(LabelSource(split, partial(_yolo_place, place, classes, folders)))
    if absent and not seen:
        refuse(absent)
    return sources


def refuse(message: str) -> Listing:
    """Stands in for the reader of labels that cannot be read."""
    raise LabelError(message)


def _yolo_place(place: Path, classes: yolo.Classes, folders: Folders) -> Listing:
    if place.is_dir():
        return yolo_pictures(find_pictures(place), place, classes, folders)
    return picture_list(place, classes, folders)
