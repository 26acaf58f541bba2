"""A folder per class, for classifiers of whole pictures."""

from pathlib import Path

from eyespot.files import PathLike
from eyespot.io.sample import Sample
from eyespot.io.sources import find_pictures


def read_class_folders(path: PathLike) -> dict[str, list[Sample]]:
    """Each class's pictures, by the name of its folder."""
    folders = sorted(each for each in Path(path).iterdir() if each.is_dir())
    return {each.name: [Sample(file) for file in find_pictures(each)] for each in folders}
