"""Pictures of single objects, named after them, for the methods that learn from one picture.

objects/
    mug.jpg              one object
    logo.png             transparency outlines an object
    spanner.jpg
    spanner.mask.png     so does a mask: white on the object
    teapot/              several views of one object
        background.jpg   the scene without it, which outlines each view beside it
        front.jpg
        side.jpg
"""

import math
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from eyespot._native.threads import parallel_stream
from eyespot.errors import EyespotWarning, InputError
from eyespot.features.background import Background
from eyespot.files import PathLike
from eyespot.io.images import ImageLike, as_pixels, image_size, read_alpha, read_pixels
from eyespot.io.masks import picture_stem
from eyespot.io.sources import find_pictures
from eyespot.ops.grey import to_grey

Objects = PathLike | Sequence[PathLike] | Mapping[str, ImageLike | Sequence[ImageLike]]
"""Folders and pictures, or each object's name with its picture or views."""

T = TypeVar("T")

_BACKGROUND = "background"


class Cutout(NamedTuple):
    """An object's grey pixels, its mask if it has one, and their scale against the file."""

    grey: np.ndarray
    mask: np.ndarray | None
    scale: float


@dataclass(frozen=True, eq=False)
class ObjectPicture:
    """One view of one object."""

    name: str
    source: ImageLike
    mask: Path | None = None
    background: Background | None = None

    def __str__(self) -> str:
        return f"{self.name!r}" + (f" ({self.source})" if isinstance(self.source, Path) else "")

    def read(self, area: float) -> Cutout:
        """Decode it; a picture that is all object may shrink, but not below `area` pixels."""
        mask = self._outline()
        if mask is None and isinstance(self.source, Path):
            width, height = image_size(self.source)
            grey = to_grey(read_pixels(self.source, min(math.sqrt(area / (width * height)), 1)))
            return Cutout(grey, None, grey.shape[1] / width)
        grey = to_grey(as_pixels(self.source))
        if mask is not None and mask.shape != grey.shape:
            raise InputError(f"{self.mask} is not of the same size as its picture.")
        if mask is not None and not mask.any():
            raise InputError("Its mask is empty, or it does not differ from the background.")
        return Cutout(grey, mask, 1.0)

    def opacity(self, shape: tuple[int, ...]) -> np.ndarray:
        """Bytes of the picture's `shape`: its mask or silhouette, or else its own transparency."""
        if self.mask is None and self.background is None:
            alpha = read_alpha(self.source)
            return np.full(shape, 255, np.uint8) if alpha is None else alpha
        mask = self.read(math.inf).mask
        assert mask is not None
        return mask * np.uint8(255)

    def _outline(self) -> np.ndarray | None:
        if self.mask is not None:
            levels = read_alpha(self.mask)
            if levels is None:
                levels = as_pixels(self.mask)
                levels = levels.max(2) if levels.ndim == 3 else levels
            return np.asarray(levels > levels.max() // 2)
        if self.background is not None:
            return self.background.silhouette(self.source)
        alpha = read_alpha(self.source)
        return None if alpha is None else alpha > alpha.max() // 2


def find_objects(objects: Any, classes: Sequence[str] | None = None) -> list[ObjectPicture]:
    """Every view of every object, or of those named in `classes`, from `Objects`."""
    if isinstance(objects, Mapping):
        pictures = [
            ObjectPicture(str(name), Path(view) if isinstance(view, str | os.PathLike) else view)
            for name, views in objects.items()
            for view in (views if isinstance(views, list | tuple) else [views])
        ]
    else:
        paths = [objects] if isinstance(objects, str | os.PathLike) else objects
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError("This method takes a folder with one picture per object, not labels.")
        pictures = list(_at_paths([Path(path) for path in paths]))
    if classes is not None:
        wanted = {classes} if isinstance(classes, str) else set(classes)
        if missing := wanted - {picture.name for picture in pictures}:
            raise InputError(f"There is no picture of {min(missing)!r}.")
        pictures = [picture for picture in pictures if picture.name in wanted]
    if not pictures:
        raise InputError(f"There are no pictures of objects in {objects}.")
    return pictures


def study_each(
    pictures: Sequence[ObjectPicture], study: Callable[[ObjectPicture], T]
) -> Iterator[tuple[str, T]]:
    """Each view's name and result. A view that raises `InputError` is left out with a warning."""

    def attempt(picture: ObjectPicture) -> T | Exception:
        try:
            return study(picture)
        except (InputError, OSError) as error:
            return error

    for picture, result in zip(pictures, parallel_stream(attempt, pictures), strict=True):
        if isinstance(result, Exception):
            warnings.warn(f"Left out {picture}. {result}", EyespotWarning, stacklevel=2)
        else:
            yield picture.name, result


def number_names(
    names: Sequence[str], known: Sequence[str] = ()
) -> tuple[tuple[str, ...], np.ndarray]:
    """The known names followed by the new ones, and the place of each of `names` among them."""
    places = {name: place for place, name in enumerate(dict.fromkeys([*known, *names]))}
    return tuple(places), np.array([places[name] for name in names], np.int64)


def _at_paths(paths: Sequence[Path]) -> Iterator[ObjectPicture]:
    """The objects in each folder; a picture named by itself takes only its mask from beside it."""
    masks_beside = cache(lambda folder: _masks(find_pictures(folder, recursive=False)))
    for path in paths:
        if path.is_dir():
            yield from _in_folder(path)
        elif path.is_file():
            mask = masks_beside(path.parent).get(path.with_suffix(""))
            yield ObjectPicture(path.stem, path, mask)
        else:
            raise InputError(f"There is no file or folder {str(path)!r}.")


def _in_folder(root: Path) -> Iterator[ObjectPicture]:
    files = find_pictures(root)
    masks = _masks(files)
    scenes = {file.parent: file for file in files if file.stem.lower() == _BACKGROUND}
    backgrounds = {folder: Background.learn([file]) for folder, file in scenes.items()}
    aids = {*masks.values(), *scenes.values()}
    for file in files:
        if file not in aids:
            name = file.stem if file.parent == root else file.relative_to(root).parts[0]
            mask = masks.get(file.with_suffix(""))
            yield ObjectPicture(name, file, mask, backgrounds.get(file.parent))


def _masks(files: Sequence[Path]) -> dict[Path, Path]:
    """Each mask, by the path of its picture without the suffix."""
    named = ((file, picture_stem(file.stem, among_pictures=True)) for file in files)
    owners = {file.parent / stem: file for file, stem in named if stem}
    stems = {file.with_suffix("") for file in files}
    return {owner: mask for owner, mask in owners.items() if owner in stems}
