"""Recognising a data set from its path: which files hold its labels, and for which split."""

from functools import partial
from pathlib import Path

from eyespot.errors import LabelError, NoLabelsError
from eyespot.io.documents import read_xml
from eyespot.io.labels import crops, opencv_lists
from eyespot.io.labels.choice import best_reading, pictures_of
from eyespot.io.labels.foreign import Foreign
from eyespot.io.labels.pictures import Folders
from eyespot.io.labels.sniffing import LIST_SUFFIXES, LabelFormat, sniff
from eyespot.io.labels.sources import (
    PER_PICTURE,
    WHOLE_SET,
    LabelSource,
    backgrounds,
    configured,
    image_set,
    per_picture,
    picture_list,
    taught_file,
)
from eyespot.io.labels.splits import split_of
from eyespot.io.labels.taught import is_taught, named_source
from eyespot.io.labels.tree import Tree
from eyespot.io.notes import counted, warn
from eyespot.io.sources import is_picture, is_video

FORMATS = (
    "COCO, Pascal VOC, YOLO, LabelMe, CVAT, Label Studio, VIA, CreateML, dlib imglab, CSV, "
    "OpenCV's lists, and crops"
)


def find_sources(path: Path, folders: Folders, labels: Path | None = None) -> list[LabelSource]:
    """The labels at an absolute path. `labels` is a file of `teach` for them, wherever it lies."""
    if path.is_dir():
        sources, names = _folder_sources(path, folders, labels), [path.name]
    elif path.is_file() or path == labels:
        sources = [] if path == labels else _file_sources(path, folders)
        splits = [source.split for source in sources] or [None]
        split = "train" if "train" in splits else splits[0]
        sources, names = sources + _named(labels, split), [path.parent.name]
    else:
        raise LabelError(f"There is no file or folder {path}.")
    if any(source.split for source in sources):
        return sources
    if names[0].lower() in ("images", "labels"):
        names = list(path.parts[-3:] if path.is_file() else path.parts[-2:])
    own = (path.is_file() and split_of(path.stem)) or split_of(*names, strict=True)
    for source in sources:
        source.split = own
    return sources


def _file_sources(path: Path, folders: Folders) -> list[LabelSource]:
    suffix = path.suffix.lower()
    if is_picture(path) or is_video(path):
        raise LabelError(f"{path} is a picture or video. Name its label file, or their folder.")
    if suffix in (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"):
        raise LabelError(f"{path} is an archive. Unpack it, and name the folder.")
    if suffix in (".xlsx", ".xls", ".ods"):
        raise LabelError(f"{path} is a workbook. Save its sheet as CSV in UTF-8, and name that.")
    if suffix in (".yaml", ".yml", ".data"):
        return configured(path, folders) or _folder_sources(path.parent, folders)
    if suffix == ".txt" and "imagesets" in (part.lower() for part in path.parts[-3:]):
        return [LabelSource(None, partial(image_set, path, folders))]
    kind = sniff(path) or {
        ".json": LabelFormat.COCO,
        ".csv": LabelFormat.TABLE,
        ".tsv": LabelFormat.TABLE,
    }.get(suffix)
    if isinstance(kind, Foreign):
        raise LabelError(kind.message(path))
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


def _folder_sources(root: Path, folders: Folders, labels: Path | None = None) -> list[LabelSource]:
    """Those of the format that explains the pictures best, and then `teach`'s."""
    tree = Tree(root, folders, labels)
    readings = tree.readings()
    own = best_reading(readings, folders) if readings else []
    others = [kind.message(files[0]) for kind, files in tree.files.items() if type(kind) is Foreign]
    explained = len(pictures_of(own, folders)) if others else 0
    if others and not (explained or labels or tree.taught or tree.crops()):
        raise NoLabelsError(others[0])
    if others and 2 * explained < len(tree.pictures):
        warn(others[0])
    own = own or tree.crops()
    training = "train" if any(source.split == "train" for source in own) else None
    if sources := own + _taught(tree, own) + _named(labels, training):
        return sources
    raise NoLabelsError(
        f"{root} holds {counted(len(tree.pictures), 'picture')} but no labels{_unknown(tree)}. "
        f"These are read: {FORMATS} in folders named 'positive' and 'negative'. If the labels lie "
        "elsewhere, name them or a folder that holds both; `eyespot teach` makes new ones."
    )


def _unknown(tree: Tree) -> str:
    if not (files := tree.files[None]):
        return ""
    empty = files[0].is_file() and not files[0].stat().st_size
    cause = "empty" if empty else "in no known form"
    return f" ({files[0].relative_to(tree.root)} is {cause})"


def _taught(tree: Tree, own: list[LabelSource]) -> list[LabelSource]:
    """Each is for training, unless its path names another of the splits."""
    splits, sources = {source.split for source in own}, []
    for path in tree.taught:
        folders = path.parts[len(tree.root.parts) : -1]
        source = named_source(path) if is_taught(path) else path.parent
        opened = "" if source == path.parent else source.name
        split = split_of(*folders, "" if is_video(opened) else opened)
        if split is None or split not in splits:
            split = split_of(*folders, strict=True) or ("train" if "train" in splits else None)
        sources.append(LabelSource(split, partial(taught_file, path)))
    return sources


def _named(labels: Path | None, split: str | None) -> list[LabelSource]:
    return [LabelSource(split, partial(taught_file, labels))] if labels else []
