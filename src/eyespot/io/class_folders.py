"""A folder per class, for classifiers of whole pictures."""

import logging
from pathlib import Path

from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.io.labels.listing import class_name
from eyespot.io.labels.splits import SPLIT_NAMES, choose, split_of
from eyespot.io.notes import counted, warn
from eyespot.io.sample import Sample
from eyespot.io.sources import find_pictures, is_system_name


def _folders(path: Path) -> list[Path]:
    return sorted(
        each for each in path.iterdir() if each.is_dir() and not is_system_name(each.name)
    )


def split_folder(
    path: PathLike, purpose: str = "train", split: str | None = None
) -> tuple[Path, str | None]:
    """The folder that holds the classes for a purpose, and the split that it is."""
    root = Path(path)
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. A classifier needs one with a folder per class.")
    inner = [(split_of(each.name, strict=True), each) for each in _folders(root)]
    # A class may be called "train"; a split has class folders inside.
    splits: dict[str | None, Path] = {
        name: folder for name, folder in inner if name and _folders(folder)
    }
    places = splits or {split_of(root.absolute().name, strict=True): root}
    (chosen,) = choose(places, split, purpose, root)
    if splits and chosen:
        logging.getLogger("eyespot").info(f"Reading the {SPLIT_NAMES[chosen]} split of {root}.")
    return places[chosen], chosen


def read_class_folders(path: PathLike, purpose: str = "train") -> dict[str, list[Sample]]:
    """Each class's pictures, by the name of its folder, from the split that suits the purpose."""
    root, _ = split_folder(path, purpose)
    classes: dict[str, list[Sample]] = {}
    for folder in _folders(root):
        if pictures := find_pictures(folder):
            classes.setdefault(class_name(folder.name, str(root)), []).extend(map(Sample, pictures))
        else:
            warn(f"Left out the class {folder.name!r}: its folder holds no pictures.")
    if not classes:
        raise InputError(f"{root} must hold a folder of pictures for each class, but holds none.")
    if loose := find_pictures(root, recursive=False):
        warn(f"Left out {counted(len(loose), 'picture')} in {root} outside any class's folder.")
    return classes
